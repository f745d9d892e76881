/**
 * Java, C, Java, C. The inner Java frames are compiled on the stack and inlined by the time that
 * the inner C function is told to stop, or with a second argument to crash.
 */
public final class Debugged {
    static final int ROUNDS = 200_000;
    static int action;

    public static void main(String[] args) {
        System.load(args[0]);
        action = args.length;
        down(); // main
        System.out.println("finished");
    }

    static native void down();

    static void up() {
        for (int i = 0; i <= ROUNDS + 1; i++) {
            outer(i / ROUNDS * action); // up
        }
    }

    static void outer(int what) {
        inner(what); // outer
    }

    static void inner(int what) {
        leaf(what); // inner
    }

    static native void leaf(int what);
}
