// Obeys one command a line. Each method `path_X_Y` is called by `path_X` and by nothing else.
using System;
using System.Collections;
using System.Diagnostics;
using System.IO;
using System.Runtime.CompilerServices;

static class Paths
{
    const MethodImplOptions Framed = MethodImplOptions.NoInlining;

    static readonly byte[] block = new byte[1 << 20];
    static readonly IShape[] shapes = { new Square(), new Circle(), new Line() };
    static readonly FileStream sink = new("/dev/null", FileMode.Open, FileAccess.Write, FileShare.ReadWrite, 0);
    static object kept;
    static long total;

    interface IShape { long path_shapes_area(long size); }
    class Square : IShape { public long path_shapes_area(long size) => size * size; }
    class Circle : IShape { public long path_shapes_area(long size) => size * size * 22 / 7; }
    class Line : IShape { public long path_shapes_area(long size) => 0; }

    [MethodImpl(Framed)]
    static long path_shapes(long seed)
    {
        for (int i = 0; i < 300; i++)
            seed += shapes[i % shapes.Length].path_shapes_area(seed);
        return seed;
    }

    [MethodImpl(Framed)]
    static long path_mix_loop(long seed)
    {
        for (int i = 0; i < 400; i++)
            seed = seed * 6364136223846793005L + (seed >> 29);
        return seed;
    }

    // Once optimised, it has no frame pointer.
    [MethodImpl(Framed)]
    static long path_mix(long seed) => path_mix_loop(seed) + 1;

    [MethodImpl(Framed)]
    static long path_recurse(int depth) =>
        depth < 2 ? depth : path_recurse(depth - 1) + path_recurse(depth - 2);

    [MethodImpl(Framed)]
    static long path_library(long seed)
    {
        kept = block.AsSpan(0, 2000).ToArray();
        return seed.ToString().Length + Stopwatch.GetTimestamp();
    }

    [MethodImpl(Framed)]
    static void path_fail_deep() { if (kept != null) throw new InvalidOperationException(); }

    [MethodImpl(Framed)]
    static void path_fail()
    {
        try { path_fail_deep(); }
        catch (InvalidOperationException) { total++; }
    }

    // Its long loop has it replaced on the stack.
    [MethodImpl(Framed)]
    static void path(long rounds)
    {
        for (long i = 0; i < rounds; i++) {
            total += path_mix(total) + path_shapes(total) + path_recurse(11) + path_library(total);
            if (i % 256 == 0)
                path_fail();
        }
    }

    [MethodImpl(Framed)]
    static int Größe(int size) { sink.Write(block, 0, size); return size; }

    [MethodImpl(Framed | MethodImplOptions.AggressiveOptimization)]
    static int Frameless(int size) => Größe(size) + 1;

    class Writer : IComparer
    {
        public int Compare(object size, object other) => Frameless((int)size) + 1;
    }

    // ArrayList's code is precompiled, and is first used here.
    [MethodImpl(Framed)]
    static int Save(int size) => new ArrayList { size }.BinarySearch(0, new Writer()) + 1;

    [MethodImpl(Framed)]
    static void Obey(string command, int number)
    {
        if (command == "work")
            path(number);
        if (command == "write")
            total += Save(number);
        for (int i = 0; command == "collect" && i < number; i++)
            GC.Collect();
        total++;
    }

    static void Main()
    {
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null;) {
            var watch = Stopwatch.StartNew();
            Obey(line.Split(' ')[0], int.Parse(line.Split(' ')[1]));
            Console.WriteLine($"done {line} in {watch.Elapsed.Ticks * 100} ns");
        }
    }
}
