package proc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
)

// Ports are chosen below the ephemeral range of Linux (from 32768) and macOS (from 49152). Otherwise an outgoing
// connection could take the port of a killed server.
const (
	firstPort       = 20000
	portCount       = 10000
	maxPortAttempts = 200
)

// Port is a loopback TCP port that no other run will choose, even while nothing listens on it.
// It is reserved by a UDP socket on the same port, which the kernel releases however the harness exits.
type Port struct {
	Number      int
	reservation *os.File
}

// ReservePort claims the given port, or any free one if number is 0.
func ReservePort(number int) (*Port, error) {
	number, reservation, err := reservePort(number)
	if err != nil {
		return nil, err
	}
	return &Port{Number: number, reservation: os.NewFile(uintptr(reservation), "port claim")}, nil
}

// Release lets other runs choose the port.
func (p *Port) Release() { p.reservation.Close() }

// FreePort reserves a free port until the harness exits, at the cost of one file descriptor.
// Code that allocates ports repeatedly uses ReservePort.
func FreePort() (int, error) {
	number, _, err := reservePort(0)
	return number, err
}

func reservePort(requested int) (number, reservation int, err error) {
	if requested < 0 || requested > 65535 {
		return 0, 0, fmt.Errorf("port %d is not between 1 and 65535", requested)
	}
	if requested != 0 {
		if reservation, err = tryReservePort(requested, true); err != nil {
			return 0, 0, fmt.Errorf("port %d cannot be used: %w", requested, err)
		}
		return requested, reservation, nil
	}
	for range maxPortAttempts {
		number = firstPort + rand.IntN(portCount)
		if reservation, err = tryReservePort(number, false); !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	if err != nil {
		return 0, 0, fmt.Errorf("find a free port: %w", err)
	}
	return number, reservation, nil
}

// tryReservePort checks that a server could listen on a port, and reserves it.
// With reuseAddr, an earlier run's connections in TIME_WAIT do not make the port unavailable.
func tryReservePort(number int, reuseAddr bool) (reservation int, err error) {
	// A child that was forked meanwhile would inherit the sockets.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	probe, err := bindSocket(syscall.SOCK_STREAM, number, reuseAddr)
	if err != nil {
		return 0, err
	}
	syscall.Close(probe)
	return bindSocket(syscall.SOCK_DGRAM, number, false)
}

func bindSocket(socketType, port int, reuseAddr bool) (socket int, err error) {
	if socket, err = syscall.Socket(syscall.AF_INET, socketType, 0); err != nil {
		return 0, err
	}
	syscall.CloseOnExec(socket)
	if reuseAddr {
		err = syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	}
	if err == nil {
		err = syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
	}
	if err != nil {
		syscall.Close(socket)
	}
	return socket, err
}
