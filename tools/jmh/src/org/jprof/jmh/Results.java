package org.jprof.jmh;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.openjdk.jmh.infra.BenchmarkParams;

/** The profiler's part in the harness: the files and the text of one benchmark, fork by fork. */
final class Results {
    private final Program program;
    private final Options options;
    private final BenchmarkParams benchmark;
    private final Path folder;
    private final List<Path> profiles = new ArrayList<>();
    /** From 1; the warm-up forks come before that. */
    private int fork;

    Results(Program program, Options options, BenchmarkParams benchmark) throws IOException {
        this.program = program;
        this.options = options;
        this.benchmark = benchmark;
        fork = -benchmark.getWarmupForks();
        folder = Files.createDirectories(FolderNames.next(options.dir, benchmark));
        // What an earlier run left would pass for this one's.
        try (DirectoryStream<Path> files =
                Files.newDirectoryStream(folder, "{fork-[0-9]*.pb.gz,fork-[0-9]*.log,profile.pb.gz,flame.html}")) {
            for (Path file : files) {
                Files.delete(file);
            }
        }
    }

    List<String> nextFork() {
        fork++;
        return Fork.jvmOptions(program, isWarmupFork() ? null : profile());
    }

    boolean isWarmupFork() {
        return fork < 1;
    }

    private Path profile() {
        return folder.resolve("fork-" + fork + ".pb.gz");
    }

    /** Forks compile differently, so each shows its own instructions. The last adds what is of them all. */
    String describeFork() throws IOException {
        StringBuilder text = new StringBuilder("Fork " + fork + " of " + benchmark.getForks() + "\n");
        for (String line : Files.readAllLines(Fork.logOf(profile()), StandardCharsets.UTF_8)) {
            if (line.matches("jprof: (note|warning): .*")) {
                text.append(line).append('\n');
            }
        }
        profiles.add(profile());
        if (options.hottest > 0) {
            text.append(program.print(Arrays.asList("annotate", profile(), "--hottest", options.hottest)));
        }
        if (fork == benchmark.getForks()) {
            text.append('\n').append(merge());
        }
        return text.toString();
    }

    private String merge() throws IOException {
        Path page = folder.resolve("flame.html");
        Path merged = folder.resolve("profile.pb.gz");
        List<Object> arguments = new ArrayList<>(Arrays.asList("report", "-o", merged, "-o", page,
                "--top", options.top, "--title", folder.getFileName()));
        if (options.hottest > 0) {
            arguments.add("--asm");
        }
        if (options.source != null) {
            arguments.addAll(Arrays.asList("--source", options.source));
        }
        arguments.addAll(profiles);
        String table = program.print(arguments);
        return "The hottest methods, in the measured iterations of " + profiles.size()
                + (profiles.size() == 1 ? " fork\n" : " forks\n") + table + "\n"
                + (Files.exists(page) ? "Flame graph: " + page + "\n" : "")
                + (Files.exists(merged) ? "Profile:     " + merged + "\n" : "");
    }
}
