package mysql

import (
	"context"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cachequake/cachequake/docker"
	"github.com/cachequake/cachequake/internal/backend"
)

const (
	// accountName is the user and the database that docker/accounts.sql creates.
	accountName = "cachequake"

	// These are in the server's directory.
	settingsFile  = "mysql.cnf"
	accountsFile  = "accounts.sql"
	dataDirectory = "data"
)

// Software implements backend.DatabaseEngine.
func (Engine) Software() backend.Software {
	return backend.Software{Name: "MySQL", DefaultImage: docker.MySQLImage, ProgramNames: []string{"mysqld", "mariadbd"}, Inspect: findInstaller}
}

// findInstaller finds the script that creates MariaDB's data directory. MySQL needs none.
func findInstaller(program *backend.Program) error {
	names := []string{"mariadb-install-db", "mysql_install_db"}
	if !strings.Contains(program.Banner, "MariaDB") {
		return nil
	}
	if !filepath.IsAbs(program.Path) { // in a container, it is on PATH too
		program.Installer = names[:1]
		return nil
	}
	server, err := filepath.EvalSymlinks(program.Path)
	if err != nil {
		return err
	}
	baseDirectory := filepath.Dir(filepath.Dir(server))
	for _, directory := range []string{"bin", "scripts"} {
		for _, name := range names {
			if script, err := exec.LookPath(filepath.Join(baseDirectory, directory, name)); err == nil {
				program.Installer = []string{script, "--basedir=" + baseDirectory}
				return nil
			}
		}
	}
	return fmt.Errorf("no %s in the bin or scripts directory of %s", strings.Join(names, " or "), baseDirectory)
}

// NewServer implements backend.DatabaseEngine.
func (e Engine) NewServer(provisioner backend.Provisioner, port int, password string) (backend.ManagedServer, backend.Login, error) {
	login := backend.Login{Engine: Name, User: accountName, Password: password, Database: accountName}
	server, err := provisioner.NewServer(backend.ServerSpec{
		Name: Name, Port: port,
		Configure: func(_ context.Context, placement backend.Placement) backend.Launch {
			return configureLaunch(placement, password)
		},
		// On MySQL 9 this first login also fills the server's cache, so later logins need no RSA exchange.
		Ping: func(ctx context.Context, addr string) error {
			_, err := e.ReadVersion(ctx, login.WithAddr(addr))
			return err
		},
	})
	if err != nil {
		return nil, backend.Login{}, err
	}
	return server, login.WithAddr(server.Addr()), nil
}

func configureLaunch(placement backend.Placement, password string) backend.Launch {
	directory := placement.Directory
	// These flags isolate the server from the host's option files, and from /tmp, where servers delete each other's files at start-up.
	command := []string{
		placement.Program.Path, "--defaults-file=" + path.Join(directory, settingsFile), "--datadir=" + path.Join(directory, dataDirectory), "--tmpdir=" + directory,
	}
	if placement.IsRoot {
		command = append(command, "--user=root")
	}
	// The image's entry point is skipped, because it starts the server twice and loads every time zone.
	initCommand := slices.Concat(command, []string{"--initialize-insecure"})
	if installer := placement.Program.Installer; installer != nil {
		// MariaDB's script splits paths at spaces, hence the relative ones. Given --user, it would
		// change the owner of a directory in the host's installation.
		initCommand = slices.Insert(slices.Clone(installer), 1,
			"--defaults-file="+settingsFile, "--datadir=./"+dataDirectory, "--tmpdir=.", "--skip-test-db", "--skip-name-resolve")
	}
	// Hex encoding prevents any character of the password from being parsed as SQL.
	accounts := fmt.Sprintf("SET NAMES utf8mb4;\nSET @password = CONVERT(x'%x' USING utf8mb4);\n%s", password, docker.Accounts)
	return backend.Launch{
		Files:       []backend.File{{Name: settingsFile, Text: docker.MySQL}, {Name: accountsFile, Text: accounts}},
		InitCommand: initCommand,
		Command: append(command, "--bind-address="+placement.BindAddress, fmt.Sprint("--port=", placement.Port),
			"--init-file="+path.Join(directory, accountsFile), "--secure-file-priv="+directory),
	}
}
