import java.io.BufferedReader;
import java.io.InputStreamReader;

/** Runs a round for each number on standard input, and prints what the round knows to be true. */
final class Rounds {
    interface Round {
        /** Returns "key=number key=number". */
        String run(long amount) throws Exception;
    }

    interface Job {
        void run() throws Exception;
    }

    static void serve(Round round) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null; ) {
            System.out.println("truth " + round.run(Long.parseLong(line)));
        }
    }

    static Thread start(String name, Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void awaitState(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) {
            Thread.sleep(1);
        }
    }
}
