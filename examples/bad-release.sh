#!/bin/sh
# Ships a broken version of the demo's get_order to a quarter of its users, and watches it roll itself back.
# Run it beside `npm start`, with the owner's key in TOOLGATE_KEY.
set -eu
cd "$(dirname "$0")/.."
gateway=${TOOLGATE_URL:-http://127.0.0.1:8080}
admin=${TOOLGATE_ADMIN_URL:-http://127.0.0.1:8081}
toolgate() { node bin/toolgate.js "$@"; }

# The tool as it stands, but for a typo in its path. --again is for a second run, after the first was rolled back.
curl -fsS "$admin/api/manifest" -H "Authorization: Bearer ${TOOLGATE_KEY:?Set it to the key of the owner}" | node -e '
  const tool = JSON.parse(fs.readFileSync(0)).tools.find(({ name }) => name === "get_order");
  console.log(JSON.stringify({ tools: [{ ...tool, release: "hold", http: { ...tool.http, path: "/ordres/{order_id}" } }] }));
' | toolgate apply - --again
toolgate diff get_order
key=$(toolgate keys create demo-support --expires 10m --label bad-release.sh 2>/dev/null)
toolgate rollout start get_order --steps 25,50,100

printf '\nTwo hundred customers ask about their order (x is a failed call):\n'
for customer in $(seq 200); do
  curl -fs -o /dev/null "$gateway/v1/tools/get_order/invoke" -H "Authorization: Bearer $key" \
    -H "X-End-User: customer-$customer" -d '{"arguments":{"order_id":"202405180001"}}' && printf . || printf x
done
printf '\n\n'

# It exits 1 on a rollback, which here is the point.
! toolgate rollout watch get_order
