package org.jprof.jmh;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.runner.IterationType;

/** The profiler's part in the JVM that runs a benchmark. The harness gives it its orders in properties. */
final class Fork {
    private static final String PROGRAM = "jprof.jmh.program";
    private static final String SUDO = "jprof.jmh.sudo";
    private static final String PROFILE = "jprof.jmh.profile";

    private final Options options;
    private Recording recording;
    private int iterations;
    private long begin;

    Fork(Options options) {
        this.options = options;
    }

    /** With a null profile, the fork runs in the same way, but is not recorded. */
    static List<String> jvmOptions(Program program, Path profile) {
        List<String> flags = new ArrayList<>(Arrays.asList("-XX:+UnlockDiagnosticVMOptions",
                "-XX:+DebugNonSafepoints", "-D" + PROGRAM + "=" + program.path, "-D" + SUDO + "=" + program.needsSudo));
        if (profile != null) {
            flags.add("-D" + PROFILE + "=" + profile);
        }
        return flags;
    }

    static boolean isThisJvm() {
        return System.getProperty(PROGRAM) != null;
    }

    /** Where the messages of the jprof that wrote this profile are. */
    static Path logOf(Path profile) {
        return Paths.get(profile.toString().replaceFirst("\\.pb\\.gz$", ".log"));
    }

    private static Path profile() {
        return Paths.get(System.getProperty(PROFILE));
    }

    private static boolean isRecorded(IterationParams iteration) {
        return iteration.getType() == IterationType.MEASUREMENT && System.getProperty(PROFILE) != null;
    }

    void beforeIteration(IterationParams iteration) throws IOException {
        if (!isRecorded(iteration)) {
            return;
        }
        if (recording == null) {
            Program program = new Program(Paths.get(System.getProperty(PROGRAM)), Boolean.getBoolean(SUDO));
            recording = new Recording(program, options, profile());
            Runtime.getRuntime().addShutdownHook(new Thread(this::finishQuietly, "jprof-finish"));
        }
        begin = System.nanoTime();
        recording.announce("begin " + begin);
    }

    void afterIteration(BenchmarkParams benchmark, IterationParams iteration, IterationResult result)
            throws IOException {
        long end = System.nanoTime();
        if (!isRecorded(iteration)) {
            return;
        }
        long least = leastMeasured(benchmark, iteration, result);
        // An iteration that failed can be shorter than was planned.
        recording.announce("end " + end + " " + (least <= end - begin ? least : 0));
        if (++iterations == iteration.getCount()) {
            Files.write(logOf(profile()), recording.finish().getBytes(StandardCharsets.UTF_8));
        }
    }

    /** For how many nanoseconds all of the benchmark's threads were surely past their set-up; 0 if unknown. */
    private static long leastMeasured(BenchmarkParams benchmark, IterationParams iteration, IterationResult result) {
        if (benchmark.getMode() != Mode.SingleShotTime) {
            return benchmark.shouldSynchIterations() ? iteration.getTime().convertTo(TimeUnit.NANOSECONDS) : 0;
        }
        if (benchmark.getThreads() > 1 || result.getRawPrimaryResults().isEmpty()) {
            return 0;
        }
        Result<?> shot = result.getRawPrimaryResults().iterator().next();
        return (long) (shot.getScore() * benchmark.getTimeUnit().toNanos(1));
    }

    /** For a benchmark that failed, and whose own error is the one to show. */
    private void finishQuietly() {
        try {
            recording.finish();
        } catch (IOException e) {
            // Nobody is left to tell.
        }
    }
}
