package process

import "syscall"

// dieWithParent makes the kernel kill the command when this process dies. The command's children are not killed.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
