package org.jprof.jmh;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A jprof that samples this JVM, and is told of each measured iteration. It ends when its standard input does,
 * so it needs no signal, which could not cross sudo, and it ends even if this JVM is killed.
 */
final class Recording {
    /** jprof ended with this status. The message is what it printed. */
    static final class Failure extends IOException {
        private static final long serialVersionUID = 1;

        final int status;

        Failure(int status, String messages) {
            super(messages.isEmpty()
                    ? "jprof ended with status " + status
                    : messages.replaceAll("(?m)^jprof: (note|warning): .*\n", "").trim());
            this.status = status;
        }
    }

    private final Process process;
    private final BufferedReader output;
    private final StringBuilder messages = new StringBuilder();
    private boolean isFinished;

    /** Returns once sampling runs. */
    Recording(Program program, Options options, Path profile) throws IOException {
        List<Object> arguments = new ArrayList<>(Arrays.asList("--jmh",
                "-p", Files.readSymbolicLink(Paths.get("/proc/self")),
                "-e", options.event, "-F", options.frequency, "-o", profile));
        if (options.hottest > 0) {
            arguments.add("--asm");
        }
        process = program.start(true, arguments);
        output = Program.outputOf(process);
        for (String line; (line = output.readLine()) != null; ) {
            if (line.matches("jprof: profiling .* until Ctrl-C")) {
                announce("version 1");
                return;
            }
            messages.append(line).append('\n');
        }
        throw new Failure(Program.await(process), messages.toString().trim());
    }

    void announce(String line) throws IOException {
        try {
            process.getOutputStream().write((line + "\n").getBytes(StandardCharsets.US_ASCII));
            process.getOutputStream().flush();
        } catch (IOException e) {
            throw new IOException("jprof ended early: " + finish(), e);
        }
    }

    /** Waits until jprof has written the profile and ended, and returns its messages. May be called again. */
    synchronized String finish() throws IOException {
        if (!isFinished) {
            isFinished = true;
            try {
                process.getOutputStream().close();
            } catch (IOException e) {
                // jprof has ended already, and its status says how.
            }
            messages.append(Program.readToEnd(output));
        }
        int status = Program.await(process);
        if (status != 0) {
            throw new Failure(status, messages.toString());
        }
        return messages.toString();
    }
}
