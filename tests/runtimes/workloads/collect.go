// Collects as often as each line says, and prints the pauses that Go itself has counted.
package main

import (
	"fmt"
	"runtime"
)

func main() {
	fmt.Println("ready")
	for {
		var command string
		var wanted int
		if _, err := fmt.Scanln(&command, &wanted); err != nil {
			return
		}
		// This stops the world too, but is no collection.
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for times := wanted; times > 0; times-- {
			runtime.GC()
		}
		runtime.ReadMemStats(&after)
		fmt.Println("pauses", 2*(after.NumGC-before.NumGC), "done", command, wanted)
	}
}
