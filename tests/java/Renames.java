/**
 * The main thread renames a worker every second, which the kernel never hears of. The worker
 * runs {@code even} or {@code odd}, as its name's number says. Even names are stored as
 * Latin-1 and odd ones as UTF-16.
 */
public final class Renames {
    static volatile int number;

    public static void main(String[] args) throws InterruptedException {
        Thread worker = new Thread(Renames::work, name());
        worker.start();
        while (true) {
            Thread.sleep(1_000);
            number++;
            worker.setName(name());
        }
    }

    static String name() {
        return (number % 2 == 0 ? "payés" : "受注") + "-far-longer-than-fifteen-bytes-" + number;
    }

    static void work() {
        Subject.ready();
        while (true) {
            even();
            odd();
        }
    }

    static void even() {
        while (number % 2 == 0) {
            Subject.sink++;
        }
    }

    static void odd() {
        while (number % 2 == 1) {
            Subject.sink++;
        }
    }
}
