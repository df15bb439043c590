// Known call paths, for tests/bench/runtimes.sh: each function is called only by its prefix.
package main

import (
	"bufio"
	"fmt"
	"os"
	"time"
)

func path_a_x(n int) int { return n*n%1009 + n/7 } // Inlined.

//go:noinline
func path_a(n int) int {
	for i := 0; i < 200; i++ {
		n = path_a_x(n + i)
	}
	return n
}

//go:noinline
func path_b_y(n int) int { return n ^ n>>3 }

//go:noinline
func path_b(n, depth int) int {
	for i := 0; i < 100; i++ {
		n += path_b_y(i)
	}
	if depth > 0 {
		return path_b(n, depth-1) + 1
	}
	return n
}

//go:noinline
func path(rounds int) (n int) {
	for i := 0; i < rounds; i++ {
		n += path_a(i) + path_b(i, 3)
	}
	return n
}

func main() {
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var rounds int
		fmt.Sscanf(lines.Text(), "work %d", &rounds)
		start := time.Now()
		path(rounds)
		fmt.Printf("done work %d in %d ns\n", rounds, time.Since(start))
	}
}
