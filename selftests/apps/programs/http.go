// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

// usage: go-http serve|fetch ADDRESS FILE
//
// The server offers FILE and echoes bodies. The client does both, twice and all
// at once, and compares what comes back with its own copy of FILE.
package main

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"os"
	"sync"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func serve(address, file string) {
	http.HandleFunc("/file", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, file)
	})
	http.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		must(w.Write(must(io.ReadAll(r.Body))))
	})
	log.Fatal(http.ListenAndServe(address, nil))
}

func fetch(address, file string) {
	expected := must(os.ReadFile(file))
	var calls sync.WaitGroup

	check := func(method, path string, body io.Reader) {
		defer calls.Done()
		request := must(http.NewRequest(method, "http://"+address+path, body))
		response := must(http.DefaultClient.Do(request))
		defer response.Body.Close()
		if !bytes.Equal(must(io.ReadAll(response.Body)), expected) {
			log.Fatalf("%s: %s, with the wrong bytes", path, response.Status)
		}
	}
	for i := 0; i < 2; i++ {
		calls.Add(2)
		go check("GET", "/file", nil)
		go check("POST", "/echo", bytes.NewReader(expected))
	}
	calls.Wait()
}

func main() {
	roles := map[string]func(string, string){"serve": serve, "fetch": fetch}
	if len(os.Args) != 4 || roles[os.Args[1]] == nil {
		log.Fatal("usage: go-http serve|fetch ADDRESS FILE")
	}
	roles[os.Args[1]](os.Args[2], os.Args[3])
}
