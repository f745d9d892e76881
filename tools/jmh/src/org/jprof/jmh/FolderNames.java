package org.jprof.jmh;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.UUID;
import org.openjdk.jmh.infra.BenchmarkParams;

/** Gives each benchmark a folder of its own, whatever its name and parameters hold. */
final class FolderNames {
    private static final int MAX_LENGTH = 200;
    private static final Set<Path> GIVEN = new HashSet<>();

    private FolderNames() {}

    /** As in "shop.Cart.total-thrpt,size=10". A benchmark that this JVM runs again gets a number too. */
    static synchronized Path next(Path parent, BenchmarkParams benchmark) {
        String name = nameOf(benchmark);
        Path folder = parent.resolve(name);
        for (int run = 2; !GIVEN.add(folder); run++) {
            folder = parent.resolve(name + "," + run);
        }
        return folder;
    }

    private static String nameOf(BenchmarkParams benchmark) {
        String mode = "-" + benchmark.getMode().shortLabel()
                + (benchmark.getThreads() > 1 ? "-" + benchmark.getThreads() + "threads" : "");
        StringBuilder exact = new StringBuilder(benchmark.getBenchmark() + mode);
        StringBuilder safe = new StringBuilder(safe(benchmark.getBenchmark()) + mode);
        for (String key : benchmark.getParamsKeys()) {
            String value = benchmark.getParam(key);
            exact.append(',').append(key).append('=').append(value);
            safe.append(',').append(safe(key)).append('=').append(safe(value));
        }
        if (safe.length() <= MAX_LENGTH && safe.toString().contentEquals(exact)) {
            return safe.toString();
        }
        String digest = UUID.nameUUIDFromBytes(exact.toString().getBytes(StandardCharsets.UTF_8)).toString();
        return safe.substring(0, Math.min(safe.length(), MAX_LENGTH)) + "," + digest.substring(0, 8);
    }

    private static String safe(String text) {
        return text.replaceAll("[^A-Za-z0-9._-]", "_");
    }
}
