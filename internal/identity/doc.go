// Package identity keeps a deployment to one Kafka cluster, one consumer group and one Redis
// namespace, by turning away the newcomer that would mix two deployments.
//
// The namespace records its owner and a presence for each running instance, which that instance
// keeps renewing. Each member of the group says in its subscription which instance it is. A
// newcomer may work once the namespace is its deployment's and it has seen an older member's
// presence advance there. Addresses prove nothing: equal ones may be two sidecars, and different
// ones two proxies.
//
// The same presences show which member has gone silent, long before the group would notice.
//
// # Joining
//
//   - Before joining it describes the group. It joins without proof only beside a member with the
//     same URL whose presence is there, so that a restart after a crash does not wait for the group
//     to empty.
//   - After each join it looks again, at the members that began to work before it. One of them is
//     enough, since they have checked each other. Without proof in 1.5 s it leaves, so that it
//     holds no shard while it waits.
//   - An unseen member is dead, cut off from Redis, or on another Redis. The first leaves the
//     group, and the second commits nothing new. Only commits that keep moving refuse the newcomer.
//   - Releases with different formats never share a generation: the newer stays out of the group,
//     or leaves it, until the older has gone.
//   - Each connection to Kafka is asked for its cluster's id before it is used, and must give the
//     first one seen. For a connection of kgo's, a second one to the same IP address is asked.
//   - Each renewal is a compare-and-set on the owner. If two deployments meet, as after a flush,
//     the one with the oldest running instance keeps the namespace and the other exits.
//
// These cases get past the checks, or take longer:
//
//   - Every instance is stopped: A wrong group, namespace or Redis cannot be told from a change
//     made on purpose. Nor can a wrong Kafka cluster, if nothing is pending.
//   - Two newcomers start at once in an empty group: Both may create topics, join, and record
//     themselves in their Redis. Only one works; the other leaves within 1.5 s, and then exits.
//   - A wrong newcomer finds a flushed namespace first: It holds its work for 600 ms, in which a
//     running instance takes the namespace back, and exits. If none reaches Redis by then, it works
//     until one does.
//   - Every instance is frozen past its session timeout, or has left a rebalance for want of Redis:
//     A wrong newcomer may work until one is back, and then exits.
//   - A newcomer has the same URL and a copy of the data, and a member takes over
//     BRIDGE_TAKEOVER_AFTER to rejoin: The newcomer removes it and works until it is back, and then
//     exits.
//   - The group's commits stand still, as when no request comes and over 16 targets are failing: A
//     newcomer with another Redis waits outside the group instead of exiting.
//   - A tool keeps copying the namespace to a writable Redis: The copy passes for the same Redis.
//   - The brokers give no topic ids, and the owner's record is lost while every instance is
//     stopped: Another cluster with request topics of the same names passes.
//   - Two clusters have the same id, or give none: A broker list that spans both passes, and so
//     does a name that is pointed from one to the other while an instance runs.
//   - A member of the group names no instance: It is not checked, so only the namespace is.
//
// Two Kafka clusters count as the same if their ids are, and they also share one of the recorded
// topics, by topic id, or a broker's address. The id alone is not enough, since Docker images fix
// it. Without topic ids, an operator must keep one address in common while changing the list.
//
// # Takeover
//
// The group notices a death only when the session ends, after 6 s at the least, and never notices
// an instance that has lost Redis. Presences show both sooner. Any other instance then removes the
// silent member with LeaveGroup, and the ordinary rebalance deals its work. So there is one
// protocol of ownership, and a mistake costs what a freeze does: a rebalance, and perhaps the
// repeat of what was in flight.
//
// An instance sends a heartbeat and renews its presence six times in BRIDGE_TAKEOVER_AFTER, and at
// least twice a second. The presence has its member id and the age of its last answered heartbeat,
// so one sign of life stands for the process, its Redis and its coordinator. Neither waits for
// intake or delivery. Each renewal returns the others' presences to the roster, which decides, and
// has no I/O and no clock.
//
//   - A member is silent when its last sign of life is the takeover time old. Of two instances'
//     settings, the longer counts: By then it no longer trusts what it has read, and sends nothing.
//   - After half that time without Redis or the coordinator, an instance counts nobody's silence
//     until it has been back for as long again, or for 3 s: The others may have shared the outage,
//     and may come out of it later.
//   - A pause that Kafka asks for counts as an answer: A quota is no fault.
//   - A member that was never seen to advance is silent only once a join has waited the takeover
//     time for it: Its presence may be in a copy of another Redis. And a group that is emptied
//     first waits group.initial.rebalance.delay.ms.
//   - An instance stops after two thirds of the takeover time without its coordinator, if another
//     member still hears it: It has then finished before it is removed. A coordinator that fails
//     everyone stops no work.
//   - Before each JoinGroup, an instance must get a heartbeat answered and write its member id to
//     Redis. If Redis fails, it leaves: The group would otherwise deal work to a member that cannot
//     do it, or wait for one that nobody can name.
//
// Outside a generation, a heartbeat names a member that does not exist, and the coordinator's
// refusal is the answer. Where no takeover is possible, the session timeout still applies.
//
// A takeover is late, or needless, in these cases:
//
//   - An instance stalls for over two thirds of the takeover time: It may be taken for dead, as its
//     last sign of life can be a third old already.
//   - One of its connections is dropped in silence: A call on it hangs for 2 s, so it may be taken
//     for dead. It rejoins at once.
//   - Its calls to Redis or the coordinator keep taking about the takeover time: It is removed and
//     rejoins over and over, and each time delivery pauses. Stop it, or raise the setting.
//   - Kafka keeps throttling an instance that has lost its coordinator, or the coordinator moves
//     during a takeover: The group may wait BRIDGE_SESSION_TIMEOUT for it.
//   - A request quota slows the opening of connections: An instance that is waiting for one may
//     count as cut off, and rejoin.
//   - The survivor has just had an outage or a stall of its own: It counts silence from up to 3 s
//     after that.
//   - An instance reaches the coordinator and the Cluster node with the deployment hash, but not
//     some other broker or node: It is not silent, and keeps work that it cannot do. Stop it.
//   - The dead instance is of an earlier release, or dies in its first join on a broker before
//     Kafka 2.2: The group waits BRIDGE_SESSION_TIMEOUT for it.
//   - The only instance restarts while the group is rebalancing, with another BRIDGE_REDIS_URL, or
//     after Redis has lost its presence: The same.
//   - The only instance restarts after its session has ended: The broker holds an empty group for
//     group.initial.rebalance.delay.ms, 3 s by default.
//
// # The deployment hash
//
// This is a released format: docs/storage.md says what a change must keep.
//
// NAMESPACE:{u0}:deployment says who owns the namespace and which instances run in it. It has a
// format of its own. Running instances write it again within a second if it is lost. Where there is
// none, a starting instance judges the namespace by the TOPICs in its checkpoints. Its fields are:
//
//   - format: 1.
//   - owner: JSON: Kafka's cluster id, the brokers of the settings, the ids of the request and
//     dead-letter topics by name (base64url, or empty if the broker gives none), and the group.
//   - i:ID: An instance's presence: when it was last renewed, a space, and JSON.
//
// A presence's JSON has:
//
//   - host, started: Where the instance runs, and when it entered the namespace.
//   - settings: Those in which instances should agree.
//   - member: Its member id in the group. Without one, it is never taken over from.
//   - takeover_after: Its BRIDGE_TAKEOVER_AFTER, in milliseconds.
//   - unheard: The milliseconds since the group's coordinator last answered it. Absent if 0.
//   - standing_by: True while it waits for an earlier release to leave the group.
//
// An instance renews its presence every 250 ms by default, and at least every 500 ms, and removes
// it when it stops. One that is 3 s old no longer counts as running, and one that is 5 minutes old
// is deleted. The times of its renewal and its start are by Redis's clock.
//
// Each member's subscription to the group names its presence:
//
//	{"format":2,"join":3,"instance":{"id":"k3v7q2m5xw4a","namespace":"delay","redis":"redis://redis:6379","session_timeout":10000,"since":1705320000000}}
//
// redis has no credentials. since is when the instance first worked in the group, and is absent
// until then.
package identity
