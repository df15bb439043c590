/* Ordinary mistakes in the use of SQLite, which is linked in statically.
 * usage: sqlite_trials TRIAL good|bad [seed]
 *   cache        the page cache is much smaller than the table
 *   transaction  each insert commits by itself
 *   index        the query hides its column from the index
 *   inserts      no mistake: three times the inserts
 *   reads        no mistake: three times the reads
 *   idle         nothing but creating the table */
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sqlite3 *database;
static uint64_t state;

static int random_below(int limit)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)((state >> 33) % (unsigned)limit);
}

static void require(bool success)
{
    if (!success) {
        fprintf(stderr, "%s\n", sqlite3_errmsg(database));
        exit(1);
    }
}

static void execute(const char *sql)
{
    require(sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK);
}

/* Runs a statement `times` times, with a random parameter below `limit`. */
static void repeat(const char *sql, int times, int limit)
{
    sqlite3_stmt *statement;
    require(sqlite3_prepare_v2(database, sql, -1, &statement, NULL) == SQLITE_OK);
    for (int i = 0; i < times; i++) {
        sqlite3_bind_int(statement, 1, random_below(limit));
        while (sqlite3_step(statement) == SQLITE_ROW)
            continue;
        require(sqlite3_reset(statement) == SQLITE_OK);
    }
    sqlite3_finalize(statement);
}

static void insert(int rows, bool together)
{
    execute(together ? "BEGIN" : "");
    repeat("INSERT INTO item(owner, body) VALUES (?, zeroblob(900))", rows, 1000);
    execute(together ? "COMMIT" : "");
}

static void read_rows(int times, int rows)
{
    execute("BEGIN");
    repeat("SELECT owner FROM item WHERE id = ? + 1", times, rows);
    execute("COMMIT");
}

static bool run_trial(const char *trial, bool bad)
{
    if (strcmp(trial, "cache") == 0) {
        insert(200, true);
        execute(bad ? "PRAGMA cache_size = 5" : "PRAGMA cache_size = 2000");
        read_rows(2500, 200);
    } else if (strcmp(trial, "transaction") == 0) {
        insert(400, !bad);
    } else if (strcmp(trial, "index") == 0) {
        insert(150, true);
        repeat(bad ? "SELECT id FROM item WHERE owner + 0 = ?"
                   : "SELECT id FROM item WHERE owner = ?",
               400, 1000);
    } else if (strcmp(trial, "inserts") == 0) {
        insert(bad ? 1200 : 400, true);
    } else if (strcmp(trial, "reads") == 0) {
        insert(200, true);
        read_rows(bad ? 3000 : 1000, 200);
    } else {
        return strcmp(trial, "idle") == 0;
    }
    return true;
}

int main(int argc, char **argv)
{
    char path[] = "sqlite-trial-XXXXXX";
    if (argc < 3 || close(mkstemp(path)) != 0)
        return 2;
    state = argc > 3 ? strtoull(argv[3], NULL, 10) : 1;

    require(sqlite3_open(path, &database) == SQLITE_OK);
    execute("CREATE TABLE item(id INTEGER PRIMARY KEY, owner INTEGER, body BLOB);"
            "CREATE INDEX by_owner ON item(owner)");
    bool known = run_trial(argv[1], strcmp(argv[2], "bad") == 0);
    sqlite3_close(database);
    unlink(path);
    return known ? 0 : 2;
}
