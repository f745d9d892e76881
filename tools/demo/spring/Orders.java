// requires JDK 17
package shop;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/** A Spring Boot service with a rare slow path: one order in 200 has to come from the archive. */
@SpringBootApplication
@RestController
public class Orders {
    private final ConcurrentHashMap<Integer, String> stock = new ConcurrentHashMap<>();
    private final Archive archive = new Archive();

    public Orders() throws IOException {}

    @GetMapping("/orders/{id}")
    public String order(@PathVariable("id") int id) throws IOException {
        return "order " + id + " costs " + (id % 200 == 199 ? archive.fetch(id) : price(id));
    }

    @GetMapping("/stock/{item}")
    public String stock(@PathVariable("item") int item) {
        return stock.computeIfAbsent(item % 100, key -> key + " are left");
    }

    private static long price(int id) {
        return IntStream.range(0, 50_000).mapToLong(line -> (line * 31L + id) % 97).sum();
    }

    /** Stands for another service, which takes 0.6 s to answer. */
    static class Archive {
        private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());

        Archive() throws IOException {
            Thread thread = new Thread(this::serve, "archive");
            thread.setDaemon(true);
            thread.start();
        }

        private void serve() {
            while (true) {
                try (Socket client = server.accept()) {
                    Thread.sleep(600);
                    client.getOutputStream().write(42);
                } catch (IOException | InterruptedException error) {
                    return;
                }
            }
        }

        int fetch(int id) throws IOException {
            try (Socket socket = new Socket(server.getInetAddress(), server.getLocalPort());
                    InputStream answer = socket.getInputStream()) {
                return answer.read() + id;
            }
        }
    }

    public static void main(String[] args) {
        var application = SpringApplication.run(Orders.class, args);
        System.out.println("ready " + application.getEnvironment().getProperty("local.server.port"));
    }
}
