// Package capability encodes Linux file capabilities.
package capability

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/suggest"
)

// In the kernel's order: the index is the bit.
var names = strings.Fields(`chown dac_override dac_read_search fowner fsetid kill setgid setuid setpcap
	linux_immutable net_bind_service net_broadcast net_admin net_raw ipc_lock ipc_owner sys_module sys_rawio
	sys_chroot sys_ptrace sys_pacct sys_admin sys_boot sys_nice sys_resource sys_time sys_tty_config mknod lease
	audit_write audit_control setfcap mac_override mac_admin syslog wake_alarm block_suspend audit_read perfmon
	bpf checkpoint_restore`)

// Attribute returns the security.capability value that makes the capabilities
// permitted and effective. It takes them as setcap, Docker and Kubernetes spell them.
func Attribute(capabilities ...string) (string, error) {
	var bits uint64
	for _, c := range capabilities {
		name := strings.TrimPrefix(strings.ToLower(c), "cap_")
		for _, flags := range []string{"=+ep", "=ep", "+ep"} {
			name = strings.TrimSuffix(name, flags)
		}
		bit := slices.Index(names, name)
		if bit < 0 {
			return "", fmt.Errorf("unknown capability %q%s", c, suggest.Hint(name, names))
		}
		bits |= 1 << bit
	}
	const revision2, effective = 0x02000000, 1
	// struct vfs_cap_data: permitted and inheritable, the low halves and then the high.
	data := [5]uint32{revision2 | effective, uint32(bits), 0, uint32(bits >> 32), 0}
	value, err := binary.Append(nil, binary.LittleEndian, data)
	return string(value), err
}
