import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * Swaps StormVictim between the class files that its arguments name, while a worker runs it.
 * Each swap deoptimises the worker's frames; between swaps, a branch that was never taken is.
 * It is its own Java agent.
 */
public final class Storm {
    static Instrumentation instrumentation;
    static volatile boolean surprise;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    public static void main(String[] args) throws Exception {
        StormVictim.descend(1, 1, false);
        new Thread(Storm::work).start();
        for (int round = 1; ; round++) {
            byte[] version = Files.readAllBytes(Paths.get(args[round % args.length]));
            instrumentation.redefineClasses(new ClassDefinition(StormVictim.class, version));
            System.out.println("redefined");
            surprise = false;
            Thread.sleep(30);
            surprise = true;
            Thread.sleep(20);
        }
    }

    static void work() {
        Subject.ready();
        while (true) {
            Subject.sink = StormVictim.descend(12, Subject.sink, surprise);
        }
    }
}
