import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A known number of writes from each of two lines, and of page faults and calls to malloc. */
public final class Calls {
    static final List<ByteBuffer> KEPT = new ArrayList<>();
    static final int BUFFERS = 10, PAGES_PER_BUFFER = 256;

    public static void main(String[] args) throws Exception {
        FileOutputStream out = new FileOutputStream("/dev/null");
        Rounds.serve(count -> {
            write(out, count);
            touch();
            return "buffers=" + BUFFERS + " pages=" + BUFFERS * PAGES_PER_BUFFER;
        });
    }

    static void write(FileOutputStream out, long count) throws IOException {
        for (long i = 0; i < count; i++) {
            out.write(1); // once
            for (int j = 0; j < 3; j++) {
                out.write(3); // thrice
            }
        }
    }

    static void touch() throws InterruptedException {
        for (int i = 0; i < BUFFERS; i++) {
            KEPT.add(ByteBuffer.allocateDirect(PAGES_PER_BUFFER * 4096));
            Thread.sleep(1);
        }
    }
}
