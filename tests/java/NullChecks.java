/** Reads through null for ever. In the interpreter and in C1's code, each read is a SIGSEGV. */
public final class NullChecks {
    static NullChecks nothing;
    long field;

    public static void main(String[] args) {
        Subject.ready();
        while (true) {
            try {
                Subject.sink += read(nothing);
            } catch (NullPointerException e) {
                Subject.sink++;
            }
        }
    }

    static long read(NullChecks from) {
        Subject.sink++;
        return from.field; // faults
    }
}
