import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Scanner;

/**
 * For each line on stdin, runs `Requests` in a class loader of its own, as a container runs its
 * applications. Arguments: their class path.
 */
public final class Copies {
    public static void main(String[] args) throws Exception {
        URL[] path = new URL[args.length];
        for (int i = 0; i < args.length; i++) {
            path[i] = new File(args[i]).toURI().toURL();
        }
        System.out.println("ready");
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); input.nextLine()) {
            ClassLoader loader = new URLClassLoader(path, ClassLoader.getSystemClassLoader().getParent());
            loader.loadClass("Requests").getMethod("begin", String[].class).invoke(null, (Object) new String[0]);
            System.out.println("started");
        }
    }
}
