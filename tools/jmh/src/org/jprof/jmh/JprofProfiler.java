package org.jprof.jmh;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.profile.ExternalProfiler;
import org.openjdk.jmh.profile.InternalProfiler;
import org.openjdk.jmh.profile.ProfilerException;
import org.openjdk.jmh.results.BenchmarkResult;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.TextResult;

/** JMH makes one of these for each benchmark in the harness, and one in each fork. */
@SuppressWarnings("rawtypes")
public class JprofProfiler implements ExternalProfiler, InternalProfiler {
    /** By the options that they were tried with. */
    private static final Map<String, Program> PROGRAMS = new ConcurrentHashMap<>();

    private Options options;
    private Program program;
    private Results results;
    private Fork fork;

    protected JprofProfiler() {}

    protected JprofProfiler(String line) throws ProfilerException {
        options = new Options(line);
        if (Fork.isThisJvm()) {
            fork = new Fork(options);
            return;
        }
        if (!PROGRAMS.containsKey(line)) {
            checkWritable(options.dir);
            PROGRAMS.put(line, Program.tryOut(options));
        }
        program = PROGRAMS.get(line);
    }

    /** It makes no folder, since -lprof comes here too. */
    private static void checkWritable(Path dir) throws ProfilerException {
        Path existing = dir;
        while (!Files.exists(existing)) {
            existing = existing.getParent();
        }
        if (!Files.isDirectory(existing) || !Files.isWritable(existing)) {
            throw new ProfilerException(
                    "jprof: cannot write in " + existing + ": choose a folder with -prof jprof:dir=DIR");
        }
    }

    @Override
    public String getDescription() {
        return "Flame graphs and the hottest instructions of the measured iterations, by eBPF";
    }

    @Override
    public Collection<String> addJVMInvokeOptions(BenchmarkParams benchmark) {
        return Collections.emptyList();
    }

    @Override
    public Collection<String> addJVMOptions(BenchmarkParams benchmark) {
        try {
            if (results == null) {
                results = new Results(program, options, benchmark);
            }
        } catch (IOException e) {
            throw new UncheckedIOException("jprof: cannot prepare a folder in " + options.dir, e);
        }
        return results.nextFork();
    }

    @Override
    public void beforeTrial(BenchmarkParams benchmark) {}

    @Override
    public void beforeIteration(BenchmarkParams benchmark, IterationParams iteration) {
        if (fork == null) {
            throw new IllegalStateException("jprof: the profiler needs a forked JVM: give JMH -f 1 or more");
        }
        try {
            fork.beforeIteration(iteration);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public Collection<? extends Result> afterIteration(
            BenchmarkParams benchmark, IterationParams iteration, IterationResult result) {
        try {
            fork.afterIteration(benchmark, iteration, result);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Collections.emptyList();
    }

    @Override
    public Collection<? extends Result> afterTrial(BenchmarkResult result, long pid, File out, File err) {
        if (results.isWarmupFork()) {
            return Collections.emptyList();
        }
        String text;
        try {
            text = results.describeFork();
        } catch (IOException e) {
            // To throw would cost the scores of every benchmark.
            text = "jprof: this fork has no whole profile: " + e + "\n";
        }
        return Collections.singleton(new TextResult(text, "jprof"));
    }

    @Override
    public boolean allowPrintOut() {
        return true;
    }

    @Override
    public boolean allowPrintErr() {
        return true;
    }
}
