// requires JDK 17
import java.io.File;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import org.openjdk.jmc.common.IMCFrame;
import org.openjdk.jmc.common.IMCMethod;
import org.openjdk.jmc.common.IMCStackTrace;
import org.openjdk.jmc.common.IMCThread;
import org.openjdk.jmc.common.IMCType;
import org.openjdk.jmc.common.item.IItem;
import org.openjdk.jmc.common.item.IItemIterable;
import org.openjdk.jmc.common.item.IMemberAccessor;
import org.openjdk.jmc.common.unit.IQuantity;
import org.openjdk.jmc.common.unit.UnitLookup;
import org.openjdk.jmc.common.util.FormatToolkit;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;

/** Prints each event that has a stack as Mission Control reads it: its type, amount, thread, class and frames. */
public final class PrintItems {
    public static void main(String[] args) throws Exception {
        PrintStream out = new PrintStream(System.out, false, StandardCharsets.UTF_8);
        for (IItemIterable items : JfrLoaderToolkit.loadEvents(new File(args[0]))) {
            Map<String, IMemberAccessor<?, IItem>> fields = new HashMap<>();
            items.getType().getAccessorKeys().keySet()
                    .forEach(key -> fields.put(key.getIdentifier(), items.getType().getAccessor(key)));
            for (IItem item : items) {
                if (fields.containsKey("stackTrace")) {
                    Map<String, Object> values = new HashMap<>();
                    fields.forEach((name, field) -> values.put(name, field.getMember(item)));
                    out.println(items.getType().getIdentifier() + describe(values));
                }
            }
        }
        out.flush();
    }

    static String describe(Map<String, Object> values) {
        long amount = 1;
        String type = "";
        for (String field : new String[] {"samples", "weight"}) {
            amount = values.get(field) instanceof IQuantity quantity ? quantity.longValue() : amount;
            amount = values.get(field) instanceof Number number ? number.longValue() : amount;
        }
        for (String field : new String[] {"objectClass", "monitorClass", "parkedClass"}) {
            type = values.get(field) instanceof IMCType named ? named.getFullName() : type;
        }
        if (values.containsKey("address")) {
            amount = ((IQuantity) values.get("duration")).clampedLongValueIn(UnitLookup.NANOSECOND);
        }
        IMCThread thread = (IMCThread) values.getOrDefault("eventThread", values.get("sampledThread"));
        StringBuilder row = new StringBuilder("\t" + amount + "\t" + thread.getThreadName() + "\t" + type);
        for (IMCFrame frame : ((IMCStackTrace) values.get("stackTrace")).getFrames()) {
            IMCMethod method = frame.getMethod();
            // Every page of Mission Control shows a method in this way, which takes its descriptor apart.
            FormatToolkit.getHumanReadable(method);
            boolean isJava = !method.getFormalDescriptor().endsWith(")L;");
            row.append('\t').append(isJava ? method.getType().getFullName() + "." : "").append(method.getMethodName());
        }
        return row.toString();
    }
}
