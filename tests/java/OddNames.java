import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;

/**
 * Spins under a lambda, a proxy, a reflective call and non-ASCII names. With an argument it first
 * makes others of each kind, which moves the counters in the generated classes' names.
 */
public final class OddNames {
    static boolean stay;

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            Runnable other = () -> {};
            proxy(new URLClassLoader(new URL[0]), other).run();
            for (int i = 0; i < 20; i++) {
                Object.class.getMethod("hashCode").invoke(other);
            }
        }
        Method method = OddNames.class.getMethod("größe", int.class, String[].class);
        Runnable proxy = proxy(OddNames.class.getClassLoader(), () -> reflect(method));
        // Up to JDK 17, reflection generates an accessor after 15 calls.
        for (int i = 0; ; i++) {
            stay = i == 20;
            proxy.run();
        }
    }

    static Runnable proxy(ClassLoader loader, Runnable body) {
        return (Runnable) Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, (self, method, args) -> {
            body.run();
            return null;
        });
    }

    static void reflect(Method method) {
        try {
            method.invoke(null, 1, null);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void größe(int number, String[] words) {
        計算𝒜();
    }

    /** The last letter is outside the BMP: modified UTF-8 writes it as two surrogates. */
    static void 計算𝒜() {
        if (stay) {
            Subject.ready();
        }
        while (stay) {
            Subject.sink++;
        }
    }
}
