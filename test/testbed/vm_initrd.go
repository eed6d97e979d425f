package testbed

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// buildInitrd packs busybox, vm-init.sh, the modules and the folder "job" of root, and returns the archive's path.
func buildInitrd(t testing.TB, root, kernel string) string {
	t.Helper()
	Run(t, "cp", "/bin/busybox", root)
	Run(t, "install", Repository(t, "test", "testbed", "vm-init.sh"), filepath.Join(root, "init"))
	copyModules(t, kernel, filepath.Join(root, "modules"))
	archive := filepath.Join(TempDir(t), "initrd")
	Run(t, "sh", "-c", `cd "$1" && find . | cpio --quiet --create --format=newc >"$2"`, "sh", root, archive)
	return archive
}

// copyModules numbers the modules in the order that they load in. Nothing in the machine loads one on demand.
func copyModules(t testing.TB, kernel, dir string) {
	t.Helper()
	paths := map[string]string{}
	err := filepath.WalkDir(kernel, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			paths[entry.Name()] = path
		}
		return err
	})
	if err == nil {
		err = os.Mkdir(dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	for i, name := range []string{
		"virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci",
		"fuse", "virtiofs", "overlay", "inet_diag", "tcp_diag", "unix_diag",
	} {
		path, ok := paths[name+".ko"]
		if !ok {
			t.Fatalf("%s has no module %s", kernel, name)
		}
		Run(t, "cp", path, filepath.Join(dir, fmt.Sprintf("%02d-%s.ko", i, name)))
	}
}
