// requires JDK 11
import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.trace.Span;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.URL;
import java.util.Arrays;
import java.util.List;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.catalina.Lifecycle;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.core.StandardContext;
import org.apache.catalina.startup.Tomcat;
import org.apache.catalina.valves.ValveBase;
import org.apache.tomcat.SimpleInstanceManager;

/**
 * The requests of `Requests`, in a servlet, whose route the agent keeps. It prints the spans of the
 * first few. Arguments: a folder; and with "early", the work is done before the request is routed.
 */
public final class TomcatRequests {
    public static void main(String[] args) throws Exception {
        Logger.getLogger("").setLevel(Level.SEVERE);
        Requests.options = Arrays.asList(args);
        Requests.Traced.tracer = GlobalOpenTelemetry.getTracer("test");
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(args[0]);
        tomcat.setPort(0);
        Connector connector = tomcat.getConnector();
        connector.setProperty("address", "127.0.0.1");
        boolean early = Requests.options.contains("early");
        List<String> paths = early ? List.of("/orders", "/stock") : List.of("/orders");
        for (String path : paths) {
            addApplication(tomcat, path);
        }
        if (early) {
            tomcat.getHost().getPipeline().addValve(new Early());
        }
        tomcat.start();
        for (String path : paths) {
            URL url = new URL("http", "127.0.0.1", connector.getLocalPort(), path + "/17?key=hunter2");
            new Thread(() -> Requests.Traced.ask(url)).start();
        }
        Requests.obey();
    }

    private static void addApplication(Tomcat tomcat, String path) {
        StandardContext context = new StandardContext();
        context.setPath(path);
        context.setInstanceManager(new SimpleInstanceManager());
        context.addLifecycleListener(event -> {
            if (Lifecycle.CONFIGURE_START_EVENT.equals(event.getType())) {
                context.setConfigured(true);
            }
        });
        tomcat.getHost().addChild(context);
        Tomcat.addServlet(context, "orders", new Orders()).addMapping("/*");
    }

    static final class Orders extends HttpServlet {
        private static final long serialVersionUID = 1L;

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) {
            if (Requests.COUNT.get() < 50) {
                System.out.println(Span.current());
            }
            if (!Requests.options.contains("early")) {
                Requests.Traced.handle();
            }
        }
    }

    /** Its stack tells which route the request is going to get. */
    static final class Early extends ValveBase {
        @Override
        public void invoke(Request request, Response response) throws IOException, ServletException {
            if (request.getRequestURI().startsWith("/orders")) {
                beforeOrders();
            } else {
                beforeStock();
            }
            getNext().invoke(request, response);
        }

        private static void beforeOrders() {
            Requests.Traced.handle();
        }

        private static void beforeStock() {
            Requests.Traced.handle();
        }
    }
}
