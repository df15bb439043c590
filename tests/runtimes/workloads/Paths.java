import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;

/** Obeys one command a line. Each method `path_X_Y` is called by `path_X` and by nothing else. */
public class Paths {
    static final byte[] block = new byte[1 << 20];
    static final Shape[] shapes = {new Square(), new Circle(), new Line()};
    static FileOutputStream sink;
    static Object kept;
    static long total;

    interface Shape {
        long path_shapes_area(long size);
    }

    static class Square implements Shape {
        public long path_shapes_area(long size) { return size * size; }
    }

    static class Circle implements Shape {
        public long path_shapes_area(long size) { return size * size * 22 / 7; }
    }

    static class Line implements Shape {
        public long path_shapes_area(long size) { return 0; }
    }

    static long path_shapes(long seed) {
        for (int i = 0; i < 300; i++)
            seed += shapes[i % shapes.length].path_shapes_area(seed);
        return seed;
    }

    static long path_mix_loop(long seed) {
        for (int left = 400; left > 0; left -= 1 + (seed & 1))
            seed = seed * 6364136223846793005L + (seed >>> 29);
        return seed;
    }

    static long path_mix(long seed) { return path_mix_loop(seed) + 1; }

    static long path_recurse(int depth) {
        return depth < 2 ? depth : path_recurse(depth - 1) + path_recurse(depth - 2);
    }

    static void path_copy() {
        byte[] copy = new byte[4096];
        System.arraycopy(block, (int) (total & 1023), copy, 0, 4000);
        kept = copy;
    }

    static long path_clock() { return System.nanoTime() + Runtime.getRuntime().freeMemory(); }

    static void path_fail_deep() { throw new IllegalStateException(); }

    static void path_fail() {
        try {
            path_fail_deep();
        } catch (IllegalStateException e) {
            total++;
        }
    }

    static void path(long rounds) {
        for (long i = 0; i < rounds; i++) {
            total += path_mix(total) + path_shapes(total) + path_recurse(11) + path_clock();
            path_copy();
            if (i % 16 == 0)
                path_fail();
        }
    }

    /** Writes `size` bytes and, if they are many, prints the stack as the JVM itself sees it. */
    static void größe(int size) throws IOException {
        Throwable here = size > 1 ? new Throwable() : null; sink.write(block, 0, size);
        kept = here;
    }

    static void save(int size) {
        try {
            größe(size);
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    static void repeat(int times, int size) {
        java.util.function.IntConsumer lambda = bytes -> save(bytes);
        for (int i = 0; i < times; i++)
            lambda.accept(size);
    }

    public static class Visitor0 implements Runnable {
        public void run() {
            try (FileOutputStream out = new FileOutputStream("/dev/null")) {
                out.write(new byte[600000]);
            } catch (IOException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    /** Unloads the last visitor, and runs a copy with another digit, which tends to get its place. */
    static void visit(int digit) throws Exception {
        System.gc();
        byte[] original = Paths.class.getResourceAsStream("Paths$Visitor0.class").readAllBytes();
        byte[] copy = new String(original, ISO_8859_1).replace("Visitor0", "Visitor" + digit)
                          .getBytes(ISO_8859_1);
        Class<?> visitor = new ClassLoader() {
            Class<?> define() { return defineClass(null, copy, 0, copy.length); }
        }.define();
        ((Runnable) visitor.getConstructor().newInstance()).run();
    }

    static void obey(String command, int number) throws Exception {
        if (command.equals("visit"))
            visit(number);
        if (command.equals("work"))
            path(number);
        if (command.equals("collect"))
            for (int i = 0; i < number; i++)
                System.gc();
        if (command.equals("warm"))
            for (int i = 0; i < number; i++)
                repeat(1, i % 2 * 2);
        if (command.equals("write")) {
            repeat(1, number);
            for (StackTraceElement frame : ((Throwable) kept).getStackTrace())
                System.out.println("at " + frame.getClassName() + "." + frame.getMethodName() + " "
                                   + frame.getFileName() + ":" + frame.getLineNumber());
        }
    }

    public static void main(String[] arguments) throws Exception {
        sink = new FileOutputStream("/dev/null");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null;) {
            long start = System.nanoTime();
            obey(line.split(" ")[0], Integer.parseInt(line.split(" ")[1]));
            System.out.println("done " + line + " in " + (System.nanoTime() - start) + " ns");
        }
    }
}
