// Generate writes the catalog's dashboards as Grafana JSON into a folder.
package main

//go:generate go run . ..

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FOLDER")
	}
	generated, err := files()
	if err != nil {
		log.Fatal(err)
	}
	for name, content := range generated {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func files() (map[string][]byte, error) {
	cat, err := catalog.New(catalog.Options{Selector: `instance=~"$instance"`})
	if err != nil {
		return nil, err
	}
	generated := map[string][]byte{}
	for _, page := range cat.Dashboards() {
		built, err := buildDashboard(cat, page)
		if err != nil {
			return nil, err
		}
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(built); err != nil {
			return nil, err
		}
		generated[page.UID+".json"] = out.Bytes()
	}
	return generated, nil
}
