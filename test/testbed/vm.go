package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	vmVariable = "PINCHPOINT_TEST_IN_VM"
	// vmJobDir is where vm-init.sh puts the folder "job".
	vmJobDir = "/run/job"
	vmMemory = "4G"
)

// InVM reports whether RunInVM started this test binary. All is ten or twenty times slower there.
func InVM() bool { return os.Getenv(vmVariable) != "" }

// VMJob is a run of this test binary in a virtual machine.
type VMJob struct {
	// Flags are the binary's, such as "-test.run=Name". Env holds "NAME=value".
	Flags, Env []string
	// Folders maps a variable to a folder that is copied in. The variable names the copy.
	Folders map[string]string
	Timeout time.Duration
}

// VMResult is what a VMJob left.
type VMResult struct {
	// Kernel is the release that the machine reported, and Console all that it printed.
	Kernel, Console string
	// Passed is whether the test binary ended with status 0.
	Passed bool
}

// RunInVM runs this test binary and the built exporter on Debian 12's kernel, in an emulated machine
// with no network device. It sees the host's root file system, and its writes are discarded.
func RunInVM(t testing.TB, job VMJob) VMResult {
	t.Helper()
	kernel := Tool(t, "linux6.1")
	images, _ := filepath.Glob(filepath.Join(kernel, "boot", "vmlinuz-*"))
	if len(images) != 1 {
		t.Fatalf("want one kernel in %s, and there are %v", kernel, images)
	}
	root := TempDir(t)
	job.write(t, filepath.Join(root, "job"))
	initrd := buildInitrd(t, root, kernel)

	ctx, cancel := context.WithTimeout(t.Context(), job.Timeout)
	defer cancel()
	// Emulation needs no /dev/kvm, which hangs in some nested machines.
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64", "-accel", "tcg,thread=multi", "-smp", "2", "-m", vmMemory,
		"-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot",
		"-object", "memory-backend-memfd,id=memory,share=on,size="+vmMemory, "-numa", "node,memdev=memory",
		"-chardev", "socket,id=files,path="+shareRoot(t), "-device", "vhost-user-fs-pci,chardev=files,tag=host",
		"-kernel", images[0], "-initrd", initrd,
		"-append", "console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable norandmaps init_on_alloc=0")
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := qemu.CombinedOutput()
	console := strings.ReplaceAll(string(out), "\r", "")
	report := regexp.MustCompile(`(?m)^vm: status (\d+) on (\S+)$`).FindStringSubmatch(console)
	if err != nil || report == nil {
		t.Fatalf("the machine did not finish its job (error: %v, timeout: %v):\n%s", err, ctx.Err(), console)
	}
	return VMResult{Kernel: report[2], Console: console, Passed: report[1] == "0"}
}

// write fills dir with the programs and the script that runs them.
func (j VMJob) write(t testing.TB, dir string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	Run(t, "install", "-D", "--target-directory="+dir, self)
	Run(t, "install", Binary(), filepath.Join(dir, "pinchpoint"))
	argv := []string{"env", "PATH=" + os.Getenv("PATH"), "CI=" + os.Getenv("CI"), vmVariable + "=1", binaryVariable + "=" + vmJobDir + "/pinchpoint"}
	for variable, folder := range j.Folders {
		Run(t, "cp", "--archive", folder, filepath.Join(dir, variable))
		argv = append(argv, variable+"="+filepath.Join(vmJobDir, variable))
	}
	argv = slices.Concat(argv, j.Env, []string{filepath.Join(vmJobDir, filepath.Base(self))}, j.Flags)
	for i, word := range argv {
		argv[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// stty waits until the console has sent everything.
	WriteFile(t, dir, "run", fmt.Sprintf("%s\necho \"vm: status $? on $(uname -r)\"\nstty sane\nbusybox poweroff -f\n", strings.Join(argv, " ")))
}

// shareRoot serves the root file system, read-only and without what is mounted on it, and returns the socket.
func shareRoot(t testing.TB) string {
	t.Helper()
	socket := filepath.Join(TempDir(t), "files.sock")
	server := Start(t, "unshare", "--mount", "sh", "-c",
		`mount --bind -o ro / "$1" && exec /usr/lib/qemu/virtiofsd --socket-path="$2" -o source="$1",cache=always`,
		"sh", TempDir(t), socket)
	server.awaitOutput(t, "Waiting for vhost-user socket connection")
	return socket
}
