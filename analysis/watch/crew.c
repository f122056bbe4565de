#include "analysis/watch/crew.h"

#include "analysis/support/containers.h"

#define EACH_FOLLOWER(crew, name)                                                                  \
    for (struct follower * (name) = map_first(&(crew)->followers); (name); (name) = map_next(name))

static void release_follower(void *record)
{
    follower_release(record);
}

static void add_file(struct crew *crew, const struct listed_file *file)
{
    const char *key = file->opening.key;
    struct follower *follower = map_find(&crew->followers, key, strlen(key)), fresh;
    if (!follower && !follower_init(&fresh, file))
        return;
    if (!follower) {
        follower = map_add(&crew->followers, key, strlen(key), sizeof *follower);
        *follower = fresh;
    }
    follower->files = make_room((void *)follower->files, follower->file_count, sizeof(void *));
    follower->files[follower->file_count++] = file;
}

static void list_followers(struct crew *crew, char *const *operands, size_t count, int64_t now_ns)
{
    EACH_FOLLOWER(crew, each) {
        follower_probe(each);
        each->file_count = 0;
    }
    listing_refresh(&crew->listing, operands, count, now_ns);
    for (const struct listed_file *file = map_first(&crew->listing.files); file;
         file = map_next(file))
        if (file->opening.key)
            add_file(crew, file);
    for (struct follower *each = map_first(&crew->followers), *next; each; each = next) {
        next = map_next(each);
        if (each->file_count) {
            follower_note_files(each, now_ns);
        } else {
            follower_release(each);
            map_remove(&crew->followers, each);
        }
    }
}

static const struct process *process_of(const struct follower *follower)
{
    return &follower->opening.process;
}

static bool is_same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

/* Ranks that no one `syncprof run` started each have a job of their own. */
static bool are_of_one_run(const struct follower *one, const struct follower *other, int64_t now_ns)
{
    const struct process *a = process_of(one), *b = process_of(other);
    const struct follower *earlier = a->origin_ns < b->origin_ns ? one : other;
    return is_same_text(a->job, b->job) ||
           (a->rank && b->rank && a->ranks == b->ranks && is_same_text(a->launch, b->launch) &&
            (follower_seems_alive(earlier, now_ns) ||
             most(a->origin_ns, b->origin_ns) - earlier->heard_ns < LAUNCH_SLACK_NS));
}

static bool goes_on(const struct follower *follower, int64_t now_ns)
{
    return follower->is_of_run ? !is_over(follower->state) : follower_seems_alive(follower, now_ns);
}

/* Whether one is a better guess at the run that the user means. */
static bool leads(const struct follower *one, const struct follower *other, int64_t now_ns)
{
    int order = descending(goes_on(other, now_ns), goes_on(one, now_ns));
    if (!order && one->is_of_run != other->is_of_run)
        return one->is_of_run;
    return order ? order > 0 : process_of(one)->origin_ns > process_of(other)->origin_ns;
}

static int by_rank(const void *left, const void *right)
{
    const struct process *a = process_of(*(struct follower *const *)left);
    const struct process *b = process_of(*(struct follower *const *)right);
    int order = descending(b->rank_number, a->rank_number);
    return order ? order : descending(b->origin_ns, a->origin_ns);
}

/* As when a launcher starts its ranks again. A rank's children start while it lives. */
static bool is_replaced(const struct crew *crew, size_t place, int64_t now_ns)
{
    const struct follower *old = crew->members[place];
    for (size_t i = place + 1;
         i < crew->count && process_of(old)->rank &&
         is_same_text(process_of(old)->rank, process_of(crew->members[i])->rank);
         i++) {
        const struct follower *later = crew->members[i];
        if (process_of(later)->origin_ns > old->heard_ns &&
            (is_over(old->state) || !follower_seems_alive(old, now_ns)) &&
            (follower_works(later) || !is_same_text(process_of(old)->job, process_of(later)->job)))
            return true;
    }
    return false;
}

static void choose_members(struct crew *crew, const struct follower *leader, int64_t now_ns)
{
    crew->count = crew->left_out = 0;
    EACH_FOLLOWER(crew, each) {
        each->is_of_run = false;
        if (!are_of_one_run(each, leader, now_ns)) {
            crew->left_out += each->presence == PRESENCE_ALIVE;
            continue;
        }
        crew->members = make_room((void *)crew->members, crew->count, sizeof(void *));
        crew->members[crew->count++] = each;
    }
    sort_array((void *)crew->members, crew->count, sizeof(void *), by_rank);
    size_t kept = 0;
    for (size_t i = 0; i < crew->count; i++)
        if ((crew->members[i]->is_of_run = !is_replaced(crew, i, now_ns)))
            crew->members[kept++] = crew->members[i];
    crew->count = kept;
    EACH_FOLLOWER(crew, each) {
        each->feed.room_bytes =
            most(least(ALL_HELD_BYTES / most((int64_t)kept, 1), MOST_HELD_BYTES), LEAST_HELD_BYTES);
        if (!each->is_of_run && each->tail)
            follower_forget(each);
    }
}

bool crew_refresh(struct crew *crew, char *const *operands, size_t count, int64_t now_ns)
{
    list_followers(crew, operands, count, now_ns);
    const struct follower *leader = map_first(&crew->followers);
    EACH_FOLLOWER(crew, each)
        leader = leads(each, leader, now_ns) ? each : leader;
    bool stays = false;
    EACH_FOLLOWER(crew, each)
        stays |= each->is_of_run && are_of_one_run(each, leader, now_ns);
    choose_members(crew, leader, now_ns);
    return !stays;
}

void crew_release(struct crew *crew)
{
    map_clear(&crew->followers, release_follower);
    listing_release(&crew->listing);
    free((void *)crew->members);
}
