// A command that does what its first argument says, through the runtime of standard Go.
package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	return value
}

func main() {
	args := os.Args[2:]
	switch os.Args[1] {
	case "echo":
		fmt.Print(args)
	case "exit":
		os.Exit(must(strconv.Atoi(args[0])))
	case "cat":
		must(os.Stdout.Write(must(os.ReadFile(args[0]))))
	case "copy":
		must(0, os.WriteFile(args[1], must(os.ReadFile(args[0])), 0o600))
	case "list":
		for _, entry := range must(os.ReadDir(args[0])) {
			fmt.Println(entry.Name())
		}
	case "random":
		fmt.Print(must(rand.Read(make([]byte, 3<<20))))
	case "grow":
		var kept [][]byte
		for len(kept) < 40 {
			kept = append(kept, make([]byte, 1<<20))
			time.Sleep(time.Millisecond)
		}
		fmt.Print(len(kept))
	case "sort":
		lines := strings.SplitAfter(string(must(io.ReadAll(os.Stdin))), "\n")
		slices.Sort(lines)
		fmt.Print(strings.Join(lines, ""))
	}
}
