/** Three methods with the same chain of dependent multiplications, run 50 : 30 : 20. */
public final class SelfTime {
    public static void main(String[] args) {
        for (int i = 0; ; i++) {
            Subject.sink = round(Subject.sink | 1);
            if (i == 12_000) {
                Subject.ready();
            }
        }
    }

    static long round(long x) {
        return twenty(thirty(fifty(x)));
    }

    static long fifty(long x) {
        for (int i = 0; i < 5_000; i++) {
            x = x * x + 1;
        }
        return x;
    }

    static long thirty(long x) {
        for (int i = 0; i < 3_000; i++) {
            x = x * x + 1;
        }
        return x;
    }

    static long twenty(long x) {
        for (int i = 0; i < 2_000; i++) {
            x = x * x + 1;
        }
        return x;
    }
}
