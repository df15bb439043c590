/* Values as people write them: named constants, flags and addresses. */
#include <pavcore/helpers.h>

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/un.h>

static bool is_integer(const struct pav_value *value)
{
    return value->kind == PAV_INT || value->kind == PAV_UINT;
}

static const char *format_enum(const struct pav_constant *constant, int64_t number, char *buffer)
{
    for (; constant && constant->name; constant++) {
        if (constant->value == number) {
            snprintf(buffer, PAV_NOTATION_TEXT, "%s", constant->name);
            return buffer;
        }
    }
    return NULL;
}

/* The first constant that has a bit takes it. Bits with no name, or no room, stay a number. */
static const char *format_flags(const struct pav_constant *constant, uint64_t bits, char *buffer)
{
    const size_t room = PAV_NOTATION_TEXT - sizeof "||0xffffffffffffffff";
    uint64_t named = 0;
    size_t length = 0;
    for (; constant && constant->name; constant++) {
        uint64_t mask = constant->mask ? constant->mask : (uint64_t)constant->value;
        bool applies = mask ? !(named & mask) && (bits & mask) == (uint64_t)constant->value : !bits;
        if (applies && length + strlen(constant->name) < room) {
            length += sprintf(buffer + length, "%s%s", length ? "|" : "", constant->name);
            named |= mask;
        }
    }
    if (length > 0 && (bits & ~named))
        sprintf(buffer + length, "|%#" PRIx64, bits & ~named);
    return length > 0 ? buffer : NULL;
}

static bool read_address(const void *bytes, size_t size, uint8_t *address)
{
    static const uint8_t ipv4_prefix[12] = {[10] = 0xff, [11] = 0xff};
    if (size == sizeof(struct in_addr))
        memcpy(mempcpy(address, ipv4_prefix, sizeof ipv4_prefix), bytes, size);
    else if (size == sizeof(struct in6_addr))
        memcpy(address, bytes, size);
    return size == sizeof(struct in_addr) || size == sizeof(struct in6_addr);
}

static bool read_socket(const struct pav_value *value, uint8_t *address)
{
    union {
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } copy = {0};
    if (value->kind != PAV_BYTES || value->length < sizeof copy.v4)
        return false;
    memcpy(&copy, value->as.text, value->length < sizeof copy ? value->length : sizeof copy);
    if (copy.v4.sin_family == AF_INET)
        return read_address(&copy.v4.sin_addr, sizeof copy.v4.sin_addr, address);
    return copy.v6.sin6_family == AF_INET6 &&
           read_address(&copy.v6.sin6_addr, sizeof copy.v6.sin6_addr, address);
}

bool pav_notation_address(const struct pav_notation *notation, const struct pav_value *value,
                          uint8_t address[16])
{
    if (notation->kind == PAV_NOTATION_SOCKET)
        return read_socket(value, address);
    if (notation->kind != PAV_NOTATION_IP)
        return false;
    if (is_integer(value))
        return read_address(&(uint32_t){(uint32_t)value->as.u}, sizeof(uint32_t), address);
    return value->kind == PAV_BYTES && read_address(value->as.text, value->length, address);
}

static const char *format_address(const struct pav_notation *notation,
                                  const struct pav_value *value, char *buffer)
{
    struct in6_addr address;
    if (!pav_notation_address(notation, value, address.s6_addr))
        return NULL;
    char text[INET6_ADDRSTRLEN];
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&address);
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, address.s6_addr + (is_ipv4 ? 12 : 0), text,
              sizeof text);
    if (notation->kind == PAV_NOTATION_IP) {
        snprintf(buffer, PAV_NOTATION_TEXT, "%s", text);
        return buffer;
    }
    in_port_t port;
    memcpy(&port, value->as.text + offsetof(struct sockaddr_in, sin_port), sizeof port);
    snprintf(buffer, PAV_NOTATION_TEXT, is_ipv4 ? "%s:%u" : "[%s]:%u", text, ntohs(port));
    return buffer;
}

/* An abstract name starts with "@", as ss prints it. Bytes beyond plain ASCII become "?". */
static const char *format_local_socket(const struct pav_value *value, char *buffer)
{
    struct sockaddr_un address = {0};
    if (value->kind != PAV_BYTES || value->length <= sizeof address.sun_family)
        return NULL;
    memcpy(&address, value->as.text,
           value->length < sizeof address ? value->length : sizeof address);
    if (!address.sun_path[0])
        address.sun_path[0] = '@';
    snprintf(buffer, PAV_NOTATION_TEXT, "%.*s", (int)sizeof address.sun_path, address.sun_path);
    for (char *at = buffer; *at; at++)
        *at = *at >= ' ' && *at <= '~' ? *at : '?';
    return address.sun_family == AF_UNIX ? buffer : NULL;
}

const char *pav_notation_format(const struct pav_notation *notation, const struct pav_value *value,
                                char buffer[PAV_NOTATION_TEXT])
{
    if (!notation)
        return NULL;
    if (notation->kind == PAV_NOTATION_ENUM && is_integer(value))
        return format_enum(notation->constants, value->as.i, buffer);
    if (notation->kind == PAV_NOTATION_FLAGS && is_integer(value))
        return format_flags(notation->constants, value->as.u, buffer);
    if (notation->kind == PAV_NOTATION_SOCKET && format_local_socket(value, buffer))
        return buffer;
    return format_address(notation, value, buffer);
}
