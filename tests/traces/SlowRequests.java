import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.Scope;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import io.opentelemetry.sdk.trace.export.SpanExporter;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

/**
 * For each line on stdin, makes one slow request of each kind among quick ones, and prints what it
 * measured of each: "NAME TRACE_ID LENGTH_NS CPU_NS". With an argument, they run on virtual threads.
 */
public final class SlowRequests {
    interface Work {
        void run() throws Exception;
    }

    static final Tracer TRACER = SdkTracerProvider.builder()
            .addSpanProcessor(SimpleSpanProcessor.create(SpanExporter.composite())).build().get("test");
    static final ExecutorService HELPERS = Executors.newCachedThreadPool();
    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final List<Object> LIVE = new ArrayList<>();
    static ExecutorService workers;
    static volatile long slowMs = 1;
    static volatile long sink;

    public static void main(String[] args) throws Exception {
        workers = args.length == 0 ? HELPERS
                : (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        round("warm-up-");
        slowMs = 300;
        for (int i = 0; i < 2_000_000; i++) {
            LIVE.add(new Object[1]);
        }
        System.out.println("ready");
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); input.nextLine()) {
            Thread.sleep(100);
            round("");
            Thread.sleep(100);
            System.out.println("done");
        }
        System.exit(0);
    }

    static void round(String prefix) throws Exception {
        request(prefix + "io", SlowRequests::query);
        request(prefix + "monitor", SlowRequests::enter);
        request(prefix + "lock", SlowRequests::acquire);
        request(prefix + "sleep", SlowRequests::nap);
        request(prefix + "cpu", SlowRequests::crunch);
        request(prefix + "async", () -> HELPERS.submit(Context.current().wrap(() -> {
            query();
            return null;
        })).get());
        request(prefix + "gc", SlowRequests::collect);
        for (int i = 0; i < 30; i++) {
            request(prefix + "quick", () -> quick());
        }
    }

    /** The work is in a child span, so its samples learn the endpoint from the root's. */
    static void request(String name, Work work) throws Exception {
        workers.submit(() -> {
            Span root = TRACER.spanBuilder(name).startSpan();
            long cpu = cpuTime();
            long start = System.nanoTime();
            try (Scope outer = root.makeCurrent()) {
                spin(name.endsWith("quick") ? 0 : 15);
                try (Scope inner = TRACER.spanBuilder("child").startSpan().makeCurrent()) {
                    work.run();
                }
            }
            long length = System.nanoTime() - start;
            System.out.println(
                    name + " " + root.getSpanContext().getTraceId() + " " + length + " " + (cpuTime() - cpu));
            return null;
        }).get();
    }

    static long cpuTime() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    static void spin(long ms) {
        for (long end = System.nanoTime() + ms * 1_000_000; System.nanoTime() < end; ) {
            sink++;
        }
    }

    static void quick() {
        spin(2);
    }

    static void crunch() {
        for (long end = System.nanoTime() + slowMs * 1_000_000; System.nanoTime() < end; ) {
            sink++;
        }
    }

    static void nap() throws Exception {
        Thread.sleep(slowMs);
    }

    static void collect() {
        for (long end = System.nanoTime() + slowMs * 1_000_000; System.nanoTime() < end; ) {
            System.gc();
        }
    }

    static void query() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
                Socket peer = server.accept()) {
            HELPERS.submit(() -> {
                nap();
                peer.getOutputStream().write(1);
                return null;
            });
            client.getInputStream().read();
        }
    }

    static void enter() throws Exception {
        CountDownLatch held = new CountDownLatch(1);
        HELPERS.submit(() -> {
            synchronized (MONITOR) {
                held.countDown();
                nap();
            }
            return null;
        });
        held.await();
        synchronized (MONITOR) {
            sink++;
        }
    }

    static void acquire() throws Exception {
        CountDownLatch held = new CountDownLatch(1);
        HELPERS.submit(() -> {
            LOCK.lock();
            held.countDown();
            nap();
            LOCK.unlock();
            return null;
        });
        held.await();
        LOCK.lock();
        LOCK.unlock();
    }
}
