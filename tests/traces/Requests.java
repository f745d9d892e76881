import com.sun.net.httpserver.HttpServer;
import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.common.AttributeKey;
import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.ContextKey;
import io.opentelemetry.context.Scope;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.SpanProcessor;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import io.opentelemetry.sdk.trace.export.SpanExporter;
import io.opentelemetry.sdk.trace.samplers.Sampler;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URL;
import java.util.Arrays;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Requests whose stacks spell their own ids: under `inRoot`, `inChild` or `inOtherTrace` come the
 * last 16 bits of the trace id, and the last 8 of the span id that a label should have. Under
 * `between` there is no span. Each argument turns something on:
 *
 * <ul>
 *   <li>http: they come over HTTP, for the agent. Otherwise this makes them with the SDK.
 *   <li>virtual: they run on virtual threads.
 *   <li>naps, locks, allocates: they do that too. sleepers: four more never end.
 *   <li>collects: a thread calls System.gc() again and again. -Dkept=N objects make that slow.
 *   <li>names: each has a name of its own, long and with control characters.
 *   <li>wraps: the context holds each child span in a wrapper of the application's.
 *   <li>noop: the spans are the invalid ones that the API gives without an SDK.
 *   <li>unsampled: half of them are not recorded.
 * </ul>
 *
 * For each line on stdin it prints the counts of requests and collections.
 */
public final class Requests {
    static final long REQUEST_NS = Long.getLong("request_ns", 100_000);
    static final int WORKERS = Integer.getInteger("workers", 2);
    static final int SLEEPERS = 4;
    static final Object LOCK = new Object();
    static final AtomicLong COUNT = new AtomicLong();
    static List<String> options;
    static volatile Object garbage;

    public static void main(String[] args) throws Exception {
        begin(args);
        obey();
    }

    public static void begin(String[] args) throws Exception {
        options = Arrays.asList(args);
        Traced.start();
        if (options.contains("collects")) {
            new Thread(Requests::collect).start();
        }
    }

    static void obey() throws InterruptedException {
        while (COUNT.get() < (WORKERS > 0 ? 100 : SLEEPERS)) {
            Thread.sleep(10);
        }
        System.out.println("ready");
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); input.nextLine()) {
            long collections = 0;
            for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans()) {
                collections += bean.getCollectionCount();
            }
            System.out.println("requests=" + COUNT + " collections=" + collections);
        }
        System.exit(0);
    }

    static void collect() {
        Object[] kept = new Object[Integer.getInteger("kept", 0)];
        Arrays.setAll(kept, i -> new Object[] {new Object()});
        while (true) {
            System.gc();
            garbage = kept;
            LockSupport.parkNanos(20_000_000);
        }
    }

    static void zero(long bits, int left, Runnable then) {
        spell(bits, left, then);
    }

    static void one(long bits, int left, Runnable then) {
        spell(bits, left, then);
    }

    static void spell(long bits, int left, Runnable then) {
        if (left == 0) {
            work(then);
        } else if ((bits >> (left - 1) & 1) == 0) {
            zero(bits, left - 1, then);
        } else {
            one(bits, left - 1, then);
        }
    }

    /** The tests keep this from being inlined, so the frames below it are exact. */
    static void work(Runnable what) {
        what.run();
    }

    static void burn(long nanos, int bytes) {
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) {
            garbage = new byte[bytes];
        }
    }

    static void between() {
        work(() -> burn(REQUEST_NS / 10, 64));
    }

    static final class Wrapper implements Span {
        final Span span;

        Wrapper(Span span) {
            this.span = span;
        }

        public SpanContext getSpanContext() { return span.getSpanContext(); }
        public boolean isRecording() { return false; }
        public <T> Span setAttribute(AttributeKey<T> key, T value) { return this; }
        public Span addEvent(String name, Attributes attributes) { return this; }
        public Span addEvent(String name, Attributes attributes, long time, TimeUnit unit) { return this; }
        public Span setStatus(StatusCode code, String description) { return this; }
        public Span recordException(Throwable exception, Attributes attributes) { return this; }
        public Span updateName(String name) { return this; }
        public void end() {}
        public void end(long time, TimeUnit unit) {}
    }

    /** A class of its own, so that its constants can depend on the options. */
    static final class Traced {
        static final boolean NAPS = options.contains("naps");
        static final boolean LOCKS = options.contains("locks");
        static final boolean NAMES = options.contains("names");
        static final boolean WRAPS = options.contains("wraps");
        static final int BYTES = options.contains("allocates") ? 512 : 0;
        static final ContextKey<String> SECRET = ContextKey.named("secret");
        static final ThreadLocal<?>[] CROWD = new ThreadLocal<?>[40];
        static Tracer tracer;

        static void start() throws Exception {
            Arrays.setAll(CROWD, i -> ThreadLocal.withInitial(Object::new));
            Executor threads = options.contains("virtual")
                    ? (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null)
                    : Executors.newCachedThreadPool();
            Sampler sampler = options.contains("unsampled")
                    ? Sampler.parentBased(Sampler.traceIdRatioBased(0.5))
                    : Sampler.alwaysOn();
            if (options.contains("http")) {
                tracer = GlobalOpenTelemetry.getTracer("test");
                serve(threads);
                return;
            }
            // With no processor the SDK makes no spans.
            SpanProcessor discards = SimpleSpanProcessor.create(SpanExporter.composite());
            tracer = SdkTracerProvider.builder().setSampler(sampler).addSpanProcessor(discards).build().get("test");
            if (options.contains("noop")) {
                tracer = GlobalOpenTelemetry.getTracer("test");
            }
            for (int i = 0; i < WORKERS; i++) {
                threads.execute(() -> {
                    crowd();
                    while (true) {
                        request(Traced::step);
                        between();
                    }
                });
            }
            for (int i = 0; options.contains("sleepers") && i < SLEEPERS; i++) {
                threads.execute(() -> request(Traced::sleepForGood));
            }
        }

        /** Other thread-locals, so that the table has collisions and has grown. */
        static void crowd() {
            for (ThreadLocal<?> local : CROWD) {
                local.get();
            }
        }

        static void sleepForGood() {
            COUNT.incrementAndGet();
            while (true) {
                LockSupport.park();
            }
        }

        static void step() {
            if (LOCKS) {
                synchronized (LOCK) {
                    burn(REQUEST_NS / 2, BYTES);
                }
            } else {
                burn(REQUEST_NS / 2, BYTES);
            }
            if (NAPS) {
                LockSupport.parkNanos(REQUEST_NS);
            }
        }

        static void spellIds(SpanContext ids, Runnable then) {
            spell(Long.parseLong(ids.getTraceId().substring(28) + ids.getSpanId().substring(14), 16), 24, then);
        }

        static void inRoot(SpanContext ids, Runnable then) {
            spellIds(ids, then);
        }

        static void inChild(SpanContext ids, Runnable then) {
            spellIds(ids, then);
        }

        static void inOtherTrace(SpanContext ids, Runnable then) {
            spellIds(ids, then);
        }

        /** The name of a root span tells the last digit of its trace id. */
        static Span root() {
            Span span = tracer.spanBuilder("order").setNoParent().setAttribute("user", "hunter2").startSpan();
            String id = span.getSpanContext().getTraceId();
            return span.updateName(NAMES ? "\u001b[2J\n;\u20ac" + id + id + id + id + id : "order-" + id.charAt(31));
        }

        static void request(Runnable then) {
            Span root = root();
            try (Scope outer = Context.root().with(SECRET, "hunter2").with(root).makeCurrent()) {
                inRoot(root.getSpanContext(), then);
                Span child = tracer.spanBuilder("child").startSpan();
                try (Scope inner = (WRAPS ? new Wrapper(child) : child).makeCurrent()) {
                    inChild(child.getSpanContext(), then);
                }
                child.end();
            }
            root.end();
            COUNT.incrementAndGet();
        }

        /** The agent has made the server's span. */
        static void handle() {
            SpanContext root = Span.current().getSpanContext();
            inRoot(root, Traced::step);
            Span child = tracer.spanBuilder("child").startSpan();
            try (Scope inner = child.makeCurrent()) {
                inChild(root, Traced::step);
            }
            child.end();
            Span other = root();
            try (Scope inner = other.makeCurrent()) {
                inOtherTrace(other.getSpanContext(), Traced::step);
            }
            other.end();
            COUNT.incrementAndGet();
        }

        static void serve(Executor threads) throws IOException {
            HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
            server.setExecutor(threads);
            server.createContext("/orders", exchange -> {
                handle();
                exchange.sendResponseHeaders(204, -1);
                exchange.close();
            });
            server.start();
            URL url = new URL("http", "127.0.0.1", server.getAddress().getPort(), "/orders/17?key=hunter2");
            for (int i = 0; i < WORKERS; i++) {
                new Thread(() -> ask(url)).start();
            }
        }

        static void ask(URL url) {
            while (true) {
                try (InputStream body = ((HttpURLConnection) url.openConnection(Proxy.NO_PROXY)).getInputStream()) {
                    between();
                } catch (IOException e) {
                    e.printStackTrace();
                }
            }
        }
    }
}
