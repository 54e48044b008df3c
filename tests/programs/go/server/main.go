// A server on stdio in the shape of Go's SDKs: one goroutine reads, and each request is handled in one of its own.
package main

import (
	"encoding/json"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

type object = map[string]any

type request struct {
	ID     json.RawMessage
	Method string
	Params struct{ Name string }
}

var (
	count   atomic.Int64
	meeting = make(chan struct{})
	writing sync.Mutex
)

func call(tool string) string {
	if tool == "count" {
		time.Sleep(time.Millisecond)
		return strconv.FormatInt(count.Add(1), 10)
	}
	select {
	case meeting <- struct{}{}:
	case <-meeting:
	}
	return "met"
}

func handle(asked request) {
	result := object{}
	switch asked.Method {
	case "initialize":
		result = object{"protocolVersion": "2025-11-25", "capabilities": object{"tools": object{}}}
	case "tools/list":
		schema := object{"type": "object"}
		result["tools"] = []object{{"name": "count", "inputSchema": schema}, {"name": "meet", "inputSchema": schema}}
	case "tools/call":
		result["content"] = []object{{"type": "text", "text": call(asked.Params.Name)}}
	}
	writing.Lock()
	defer writing.Unlock()
	json.NewEncoder(os.Stdout).Encode(object{"jsonrpc": "2.0", "id": asked.ID, "result": result})
}

func main() {
	input := json.NewDecoder(os.Stdin)
	for {
		var asked request
		if input.Decode(&asked) != nil {
			return
		}
		if asked.ID != nil {
			go handle(asked)
		}
	}
}
