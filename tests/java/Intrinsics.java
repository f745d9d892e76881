import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Gives equal time to each of the stubs that HotSpot writes by hand, which differ by CPU. */
public class Intrinsics {
    interface Task {
        void run() throws Exception;
    }

    static final byte[] BYTES = new byte[1024];
    static final byte[] OUTPUT = new byte[2048];
    static final Random RANDOM = new Random(1);
    static final List<Task> TASKS = new ArrayList<>();
    static Object escape;
    static double sum;

    static void addDigest(String name) throws GeneralSecurityException {
        MessageDigest digest = MessageDigest.getInstance(name);
        TASKS.add(() -> escape = digest.digest(BYTES));
    }

    static void addCipher(String name, int mode) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance(name + "/NoPadding");
        SecretKeySpec key = new SecretKeySpec(new byte[16], "AES");
        if (name.endsWith("ECB")) {
            cipher.init(mode, key);
        } else {
            cipher.init(mode, key, new IvParameterSpec(new byte[16]));
        }
        TASKS.add(() -> cipher.doFinal(BYTES, 0, BYTES.length, OUTPUT));
    }

    static void addAuthenticated(String name, String algorithm) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance(name);
        boolean aes = algorithm.equals("AES");
        SecretKeySpec key = new SecretKeySpec(new byte[aes ? 16 : 32], algorithm);
        byte[] nonce = new byte[12];
        TASKS.add(() -> {
            RANDOM.nextBytes(nonce);
            cipher.init(Cipher.ENCRYPT_MODE, key,
                aes ? new GCMParameterSpec(128, nonce) : new IvParameterSpec(nonce));
            cipher.doFinal(BYTES, 0, BYTES.length, OUTPUT);
        });
    }

    static void addTasks() throws GeneralSecurityException {
        boolean jdk8 = System.getProperty("java.version").startsWith("1.");
        for (String name : new String[] {"MD5", "SHA-1", "SHA-256", "SHA-512"}) {
            addDigest(name);
        }
        for (String name : new String[] {"AES/ECB", "AES/CBC", "AES/CTR"}) {
            addCipher(name, Cipher.ENCRYPT_MODE);
            addCipher(name, Cipher.DECRYPT_MODE);
        }
        addAuthenticated("AES/GCM/NoPadding", "AES");
        if (!jdk8) {
            addDigest("SHA3-256");
            addAuthenticated("ChaCha20-Poly1305", "ChaCha20");
        }
        CRC32 crc = new CRC32();
        Adler32 adler = new Adler32();
        byte[] encoded = Base64.getEncoder().encode(BYTES);
        BigInteger big = new BigInteger(1024, RANDOM);
        BigInteger odd = new BigInteger(1024, RANDOM).setBit(0);
        int[] numbers = RANDOM.ints(256).toArray();
        TASKS.add(() -> crc.update(BYTES, 0, BYTES.length));
        TASKS.add(() -> adler.update(BYTES, 0, BYTES.length));
        TASKS.add(() -> Base64.getEncoder().encode(BYTES, OUTPUT));
        TASKS.add(() -> Base64.getDecoder().decode(encoded, OUTPUT));
        TASKS.add(() -> escape = big.multiply(odd).shiftLeft(77).shiftRight(13).pow(2));
        TASKS.add(() -> escape = big.modPow(BigInteger.valueOf(65537), odd));
        TASKS.add(() -> Arrays.sort(numbers.clone()));
        TASKS.add(() -> sum += Arrays.hashCode(numbers));
        TASKS.add(() -> sum += new String(encoded, StandardCharsets.UTF_8).indexOf("no such text"));
        TASKS.add(() -> {
            double x = RANDOM.nextDouble() * 100;
            sum += Math.sin(x) + Math.cos(x) + Math.tan(x) + Math.tanh(x) + Math.cbrt(x);
            sum += Math.exp(-x) + Math.log(x) + Math.log10(x) + Math.pow(x, 0.3) + x % 0.7;
        });
    }

    static void round() throws Exception {
        for (Task task : TASKS) {
            long end = System.nanoTime() + 1_000_000;
            while (System.nanoTime() < end) {
                for (int i = 0; i < 4; i++) {
                    task.run();
                }
            }
        }
    }

    public static void main(String[] args) throws Exception {
        RANDOM.nextBytes(BYTES);
        addTasks();
        for (int i = 0; i < 60; i++) {
            round();
        }
        Subject.ready();
        while (true) {
            round();
        }
    }
}
