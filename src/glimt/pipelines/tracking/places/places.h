// A view's signature, by which a place is recognised. signatures.py explains the method.
//
// It is TABLES hash tables of 256 buckets. A bucket holds the 64-bit code of the strongest feature that falls in it,
// or 0. All the buckets' low words come first, and then their high words.
enum { TABLES = 4, BUCKETS = TABLES * 256, SIGNATURE_WORDS = 2 * BUCKETS };
// A hashed feature: its code, and a byte for each table that names its bucket there.
enum { HASH_LOW, HASH_HIGH, HASH_BUCKETS, HASH_WORDS };
