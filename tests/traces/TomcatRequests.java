// requires JDK 11
import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.trace.Span;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.net.URL;
import java.util.Arrays;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.catalina.Lifecycle;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.core.StandardContext;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.SimpleInstanceManager;

/**
 * The requests of `Requests`, in a servlet, whose route the agent keeps. It prints the spans of the
 * first few. Argument: a folder.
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
        StandardContext context = new StandardContext();
        context.setPath("");
        context.setInstanceManager(new SimpleInstanceManager());
        context.addLifecycleListener(event -> {
            if (Lifecycle.CONFIGURE_START_EVENT.equals(event.getType())) {
                context.setConfigured(true);
            }
        });
        tomcat.getHost().addChild(context);
        Tomcat.addServlet(context, "orders", new Orders()).addMapping("/orders/*");
        tomcat.start();
        URL url = new URL("http", "127.0.0.1", connector.getLocalPort(), "/orders/17?key=hunter2");
        new Thread(() -> Requests.Traced.ask(url)).start();
        Requests.obey();
    }

    static final class Orders extends HttpServlet {
        private static final long serialVersionUID = 1L;

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) {
            if (Requests.COUNT.get() < 50) {
                System.out.println(Span.current());
            }
            Requests.Traced.handle();
        }
    }
}
