// Package steps holds the code that a test chooses to run.
package steps

import "fmt"

// Do runs one step.
func Do(line string) string {
	switch line {
	case "left\n":
		return left()
	case "right\n":
		return "went right"
	case "far\n":
		return fmt.Sprint(far(0))
	}
	return "unknown"
}

func left() string {
	return "went left"
}

func far(n int) int {
	n++
	n *= 2
	return n
}

// ShutDown runs after SIGTERM.
func ShutDown() {
	fmt.Println("shutting down")
}
