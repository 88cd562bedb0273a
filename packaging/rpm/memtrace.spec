# SPDX-License-Identifier: GPL-2.0
# Packs what "make rpm" has installed under %%{_topdir}/root.
%global _rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm
%global _build_id_links none
%global __os_install_post %{nil}
# Every rpm can unpack gzip.
%global _binary_payload w6.gzdio

Name: memtrace
Version: %{version}
Release: 1
Summary: Shows which container waits for which memory
License: GPL-2.0-only
AutoReqProv: no

%description
memtrace samples memory accesses with BPF, and adds them up in the kernel by
cache level and cgroup. It names the code and data that wait for memory, and
finds false sharing. On a machine without a PMU it works from a timer.

The package includes a Prometheus exporter, whose service is not enabled.

%install
cp -a %{_topdir}/root/usr %{buildroot}
gzip -9n %{buildroot}/usr/share/man/man1/memtrace.1

%post
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
	[ "$1" = 1 ] || systemctl try-restart memtrace.service || :
fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
	systemctl --quiet disable --now memtrace.service || :
fi

%postun
[ ! -d /run/systemd/system ] || systemctl daemon-reload || :

%files
/usr/bin/memtrace
/usr/lib/systemd/system/memtrace.service
/usr/share/bash-completion/completions/memtrace
/usr/share/zsh/site-functions/_memtrace
/usr/share/memtrace
%doc /usr/share/doc/memtrace
%doc /usr/share/man/man1/memtrace.1.gz
%license /usr/share/licenses/memtrace
