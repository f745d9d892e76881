import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;

/**
 * A small order service with something of everything: Java, zlib through JNI, and system calls.
 * It has one classic mistake, which the profile shows: {@code isValid} compiles its regular
 * expression for every order.
 */
public final class Shop {
    private static final Random RANDOM = new Random(1);

    private static final class Order {
        final String email = "customer" + RANDOM.nextInt(500) + "@example.com";
        final int cents = RANDOM.nextInt(20_000);
    }

    public static void main(String[] args) throws IOException {
        Path archive = Paths.get(args[0]);
        System.out.println("ready");
        while (true) {
            save(archive, compress(invoices(totals(receiveOrders()))));
        }
    }

    private static List<Order> receiveOrders() {
        return Stream.generate(Order::new).limit(2_000).filter(Shop::isValid).collect(Collectors.toList());
    }

    private static boolean isValid(Order order) {
        return order.email.matches("[a-z0-9._-]+@([a-z0-9-]+\\.)+[a-z]{2,}");
    }

    private static Map<String, Integer> totals(List<Order> orders) {
        Map<String, Integer> totals = new TreeMap<>();
        orders.forEach(order -> totals.merge(order.email, order.cents, Integer::sum));
        return totals;
    }

    private static String invoices(Map<String, Integer> totals) {
        StringBuilder text = new StringBuilder();
        totals.forEach((email, cents) -> text.append(String.format("%s owes %.2f%n", email, cents / 100.0)));
        return text.toString();
    }

    private static byte[] compress(String text) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream gzip = new GZIPOutputStream(bytes)) {
            gzip.write(text.getBytes(StandardCharsets.UTF_8));
        }
        return bytes.toByteArray();
    }

    private static void save(Path archive, byte[] bytes) throws IOException {
        Files.write(archive, bytes);
    }
}
