package org.jprof.jmh;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.openjdk.jmh.profile.ProfilerException;

/** The jprof program, and the way to run it with privileges. */
final class Program {
    private static final int STATUS_WRONG_USAGE = 2;

    final Path path;
    final boolean needsSudo;

    Program(Path path, boolean needsSudo) {
        this.path = path;
        this.needsSudo = needsSudo;
    }

    /** Records this JVM for a moment, so that whatever would stop the forks stops JMH before the first. */
    static Program tryOut(Options options) throws ProfilerException {
        Path path = find(options);
        String refusal;
        try {
            return new Program(path, false).record(options);
        } catch (Recording.Failure e) {
            refusal = e.getMessage();
            if (e.status == STATUS_WRONG_USAGE) {
                throw new ProfilerException(refusal);
            }
        } catch (IOException e) {
            throw new ProfilerException("jprof: " + e.getMessage());
        }
        if (System.getProperty("user.name").equals("root")) {
            throw new ProfilerException(refusal);
        }
        try {
            return new Program(path, true).record(options);
        } catch (IOException e) {
            throw new ProfilerException(String.join("\n", refusal, "With sudo -n: " + e.getMessage(),
                    "jprof must get its privileges without a prompt. Do one of these:",
                    "  run JMH as root",
                    "  sudo setcap cap_bpf,cap_perfmon+ep " + path,
                    "  add to sudoers: " + System.getProperty("user.name") + " ALL=(root) NOPASSWD: " + path));
        }
    }

    private Program record(Options options) throws IOException {
        new Recording(this, options, Paths.get("/dev/null")).finish();
        return this;
    }

    private static Path find(Options options) throws ProfilerException {
        List<Path> places = options.path != null ? Arrays.asList(options.path) : usualPlaces();
        for (Path place : places) {
            if (Files.isRegularFile(place) && Files.isExecutable(place)) {
                return place.toAbsolutePath().normalize();
            }
        }
        throw new ProfilerException("jprof: cannot find the program "
                + (options.path != null ? options.path : "beside this jar or on the PATH")
                + ": install it, or name it with -prof jprof:path=FILE");
    }

    private static List<Path> usualPlaces() {
        List<Path> places = new ArrayList<>();
        CodeSource origin = Program.class.getProtectionDomain().getCodeSource();
        try {
            if (origin != null && origin.getLocation().getProtocol().equals("file")) {
                Path jar = Paths.get(origin.getLocation().toURI());
                // A copy of these classes may lie anywhere, and what is found here may be run as root.
                if (jar.endsWith("lib/jprof/jprof-jmh.jar")) {
                    places.add(jar.resolveSibling("../../bin/jprof"));
                } else if (jar.endsWith("jprof-jmh.jar")) {
                    places.add(jar.resolveSibling("jprof"));
                }
            }
        } catch (URISyntaxException e) {
            // The PATH is left.
        }
        for (String folder : System.getenv().getOrDefault("PATH", "").split(File.pathSeparator)) {
            if (folder.startsWith("/")) {
                places.add(new File(folder, "jprof").toPath());
            }
        }
        return places;
    }

    /** Starts it, with its messages in its standard output. */
    Process start(boolean isPrivileged, List<?> arguments) throws IOException {
        List<String> command = new ArrayList<>();
        if (isPrivileged && needsSudo) {
            command.addAll(Arrays.asList("sudo", "-n", "--"));
        }
        command.add(path.toString());
        arguments.forEach(argument -> command.add(argument.toString()));
        return new ProcessBuilder(command).redirectErrorStream(true).start();
    }

    /** Runs a subcommand that needs no privileges, and returns all that it printed, errors too. */
    String print(List<?> arguments) throws IOException {
        Process process = start(false, arguments);
        process.getOutputStream().close();
        String text = readToEnd(outputOf(process));
        await(process);
        return text;
    }

    static BufferedReader outputOf(Process process) {
        return new BufferedReader(new InputStreamReader(process.getInputStream(), StandardCharsets.UTF_8));
    }

    static String readToEnd(BufferedReader output) throws IOException {
        try (BufferedReader closing = output) {
            return closing.lines().map(line -> line + "\n").collect(Collectors.joining());
        }
    }

    static int await(Process process) throws IOException {
        try {
            return process.waitFor();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IOException("interrupted while waiting for jprof", e);
        }
    }
}
