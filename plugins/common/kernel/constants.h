/* The names of Linux's constants, with the values that most processors share. */
#pragma once

#include <pavcore/plugin.h>

extern const struct pav_notation notation_errno;  /* ENOENT is 2. */
extern const struct pav_notation notation_result; /* -ENOENT is -2. */
extern const struct pav_notation notation_signal;

extern const struct pav_notation notation_open_flags, notation_arm_open_flags;
extern const struct pav_notation notation_directory_fd, notation_whence, notation_fcntl;
extern const struct pav_notation notation_map_flags, notation_protection, notation_advice;
extern const struct pav_notation notation_futex, notation_epoll, notation_clock;

extern const struct pav_notation notation_family, notation_socket_type, notation_tcp_state;
extern const struct pav_notation notation_ip, notation_socket_address;
