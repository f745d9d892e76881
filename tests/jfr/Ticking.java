/** Runs tick in the even twentieths of a second by the wall clock, and tock in the odd ones. */
public final class Ticking {
    static volatile Object sink;

    public static void main(String[] args) {
        System.out.println("ready");
        for (int turn = 0; args.length == 0 || turn < Integer.parseInt(args[0]); turn++) {
            tick();
            tock();
        }
    }

    static void tick() {
        while (System.currentTimeMillis() / 50 % 2 == 0) {
            sink = new long[100];
        }
    }

    static void tock() {
        while (System.currentTimeMillis() / 50 % 2 == 1) {
            sink = new long[100];
        }
    }
}
