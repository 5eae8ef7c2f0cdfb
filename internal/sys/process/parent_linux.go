package process

import "syscall"

// dieWithParent reaches the command alone, and none of its children.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
