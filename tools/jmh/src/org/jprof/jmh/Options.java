package org.jprof.jmh;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.Paths;
import org.openjdk.jmh.profile.ProfilerException;

/** What follows "-prof jprof:". */
final class Options {
    private static final String HELP = String.join("\n",
            "Usage: -prof jprof:opt1=value1;opt2=value2",
            "",
            "Options accepted by jprof:",
            "  dir=<dir>          Where each benchmark gets its folder. (default: jprof-results)",
            "  event=<event,...>  What to sample, as for jprof -e. The text shows the first. (default: cpu)",
            "  frequency=<int>    Samples per second and thread. (default: 999)",
            "  hottest=<int>      The most compilations to show the instructions of, for each fork.",
            "                     With 0, no machine code is kept. (default: 3)",
            "  top=<int>          The rows of the table of methods. (default: 10)",
            "  source=<dir|jar>   Put the source of hot methods in the flame graph.",
            "  path=<file>        The jprof program. (default: the one that came with this jar, or on the PATH)",
            "  help               Display help.");

    Path dir = Paths.get("jprof-results").toAbsolutePath();
    String event = "cpu";
    int frequency = 999;
    int hottest = 3;
    int top = 10;
    Path source;
    Path path;

    Options(String line) throws ProfilerException {
        for (String option : line.split(";")) {
            if (option.equals("help")) {
                throw new ProfilerException(HELP);
            }
            if (!option.isEmpty()) {
                String[] parts = option.split("=", 2);
                set(parts[0], parts.length > 1 ? parts[1] : "");
            }
        }
    }

    private void set(String key, String value) throws ProfilerException {
        switch (key) {
            case "dir":
                dir = path(key, value);
                break;
            case "event":
                event = text(key, value);
                break;
            case "frequency":
                frequency = number(key, value, 1);
                break;
            case "hottest":
                hottest = number(key, value, 0);
                break;
            case "top":
                top = number(key, value, 1);
                break;
            case "source":
                source = path(key, value);
                if (!source.toFile().exists()) {
                    throw refusal("source=" + value + " does not exist");
                }
                break;
            case "path":
                path = path(key, value);
                break;
            default:
                throw refusal("'" + key + "' is not an option");
        }
    }

    private static String text(String key, String value) throws ProfilerException {
        if (value.isEmpty()) {
            throw refusal(key + " needs a value");
        }
        return value;
    }

    private static Path path(String key, String value) throws ProfilerException {
        try {
            return Paths.get(text(key, value)).toAbsolutePath();
        } catch (InvalidPathException e) {
            throw refusal(key + " is no path in this locale: " + e.getMessage());
        }
    }

    private static int number(String key, String value, int least) throws ProfilerException {
        if (!value.matches("[0-9]{1,9}") || Integer.parseInt(value) < least) {
            throw refusal(key + " takes a whole number from " + least + ", not '" + value + "'");
        }
        return Integer.parseInt(value);
    }

    private static ProfilerException refusal(String cause) {
        return new ProfilerException("jprof: " + cause + "\n\n" + HELP);
    }
}
