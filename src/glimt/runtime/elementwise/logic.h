// For elementwise.c: bitwise logic, with the operation as the option.
enum { AND, XOR, OR };

FUNC OUT logic(OUT a, OUT b, int option) { return option == AND ? a & b : option == XOR ? a ^ b : a | b; }

#define COMBINE(a, b, c, option) logic((OUT)(a), (OUT)(b), option)
