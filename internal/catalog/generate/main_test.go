package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestCommittedFilesAreCurrent(t *testing.T) {
	generated, err := files()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range generated {
		if got, err := os.ReadFile(filepath.Join("../../..", name)); err != nil || string(got) != want {
			t.Errorf("%s is not current (%v): run `make generate`", name, err)
		}
	}
}
