// Prints the runtime's own description of its events: id, keywords, level, and each field's type
// code and name. It stops at the first field that is a list.
using System;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Reflection;

const BindingFlags Any = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;
var source = typeof(object).Assembly.GetType("System.Diagnostics.Tracing.NativeRuntimeEventSource");
foreach (var method in source.GetMethods(Any)) {
    if (method.GetCustomAttribute<EventAttribute>() is not { } about)
        continue;
    var fields = method.GetParameters().Select(p => $" {(int)Type.GetTypeCode(p.ParameterType)} {p.Name}");
    Console.WriteLine($"{about.EventId} {(long)about.Keywords} {(int)about.Level}{string.Concat(fields)}");
}
