// Makes events as fast as it can, on four threads. Usage: Flood EVENTS_PER_THREAD
using System;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Threading;

namespace Flood;

[EventSource(Name = "Flood")]
sealed class Requests : EventSource
{
    public static readonly Requests Log = new();
    [Event(1)] public void Served(string Route, long Bytes) => WriteEvent(1, Route, Bytes);
}

static class Program
{
    static object sink;

    static void Work(int events)
    {
        for (int i = 0; i < events; i++)
        {
            Requests.Log.Served("/orders", i);
            if (i % 8 == 0)
                sink = GC.AllocateUninitializedArray<byte>(80000);
        }
    }

    static void Main(string[] args)
    {
        var threads = Enumerable.Range(0, 4).Select(_ => new Thread(() => Work(int.Parse(args[0])))).ToList();
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
    }
}
