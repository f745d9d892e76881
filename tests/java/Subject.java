import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Tells a test which thread to judge, so that samples which lost every frame still count. */
final class Subject {
    static volatile long sink;

    /** Prints the calling thread's id, and "ready". */
    static void ready() {
        try {
            System.out.println("tid=" + Files.readSymbolicLink(Paths.get("/proc/thread-self")).getFileName());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        System.out.println("ready");
    }
}
