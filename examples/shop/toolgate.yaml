# What `toolgate start --demo` loads. It fills in the shop's address and token itself, and adds the agent
# helpdesk, and the rules that name it, where the environment names a model.

upstreams:
  - name: demo-shop
    kind: http
    url: ${SHOP_URL}
    headers:
      Authorization: Bearer ${SHOP_TOKEN}

groups:
  - { name: orders, description: Look up orders and sales. 查询订单和销售。 }
  - { name: refunds, description: Give money back. 办理退款。 }
  - { name: general, description: 'Weather, time and arithmetic. 天气、时间和计算。' }

tools:
  - name: get_order
    group: orders
    keywords: [订单, 物流, 发货, order, delivery, shipping]
    examples: [Where is order 202405180001?, 我的订单发货了吗？]
    description: >-
      Looks up one order by its number. Use it when a customer asks about an order's state or contents, and
      before a refund. Returns the status, items, total and earlier refunds.
    parameters:
      type: object
      properties:
        order_id: { type: string, description: "The order's number, such as 202405180001." }
      required: [order_id]
    effect: read
    http: { upstream: demo-shop, method: GET, path: '/orders/{order_id}' }

  - name: list_orders
    group: orders
    keywords: [订单列表, 购买记录, order history, purchases]
    examples: [What has customer C-1001 bought?, 查一下这位客户的所有订单]
    description: >-
      Lists what one customer has bought. Use it when the order's number is not known. Returns the number,
      status and total of each purchase.
    parameters:
      type: object
      properties:
        customer: { type: string, description: "The customer's id, such as C-1001." }
      required: [customer]
    effect: read
    result: { pick: [orders.id, orders.status, orders.total] }
    http: { upstream: demo-shop, method: GET, path: /orders }

  - name: refund_order
    group: refunds
    keywords: [退款, 退钱, refund, money back]
    examples: ['The kettle came broken, please refund it', 水壶坏了，我要退款]
    description: >-
      Refunds part or all of a paid order. Use it only once the customer has asked for money back. Not for
      exchanges. Returns the refund's id and status.
    parameters:
      type: object
      properties:
        order_id: { type: string, description: "The order's number, such as 202405180001." }
        amount:
          { type: number, exclusiveMinimum: 0, multipleOf: 0.01, description: 'How much to refund, in CNY.' }
        reason: { type: string, description: "Why, in the customer's words." }
      required: [order_id, amount]
    effect: write
    http: { upstream: demo-shop, method: POST, path: '/orders/{order_id}/refunds' }

  - name: sales_report
    group: orders
    keywords: [报表, 销售额, report, revenue]
    examples: [How much have we sold?, 出一份销售报表]
    description: >-
      Adds up all sales and refunds, which takes a while. Use it when someone asks for revenue or a report.
      Returns the number of orders, the sales and the amount refunded.
    parameters:
      type: object
      properties:
        seconds:
          {
            type: integer,
            minimum: 0,
            maximum: 300,
            description: 'How slow the demo pretends to be; 5 if left out.',
          }
    effect: read
    execution: queued
    maxConcurrent: 2
    http: { upstream: demo-shop, method: GET, path: /reports/sales }

  - name: get_weather
    group: general
    keywords: [天气, 气温, 下雨, weather, temperature]
    examples: [北京今天天气怎么样？, Is it raining in London?]
    description: >-
      Gives the weather in a city, from sample data rather than a forecast. Use it when someone asks about the
      weather. Returns the condition and the temperature in Celsius.
    parameters:
      type: object
      properties:
        city: { type: string, description: 'In English or Chinese, such as Beijing or 北京.' }
      required: [city]
    effect: read
    cache: { seconds: 60, shared: true }
    fallback: { maxAgeSeconds: 3600 }
    http: { upstream: demo-shop, method: GET, path: /weather }

  - name: calculate
    group: general
    keywords: [计算, 多少钱, sum, arithmetic]
    builtin: calculate

  - name: get_current_time
    group: general
    keywords: [时间, 几点, 日期, time, date]
    builtin: get_current_time

  - name: order_overview
    group: orders
    keywords: [订单概况, overview]
    examples: [Tell me everything about order 202405180001, 这个订单的整体情况怎么样？]
    description: >-
      Gathers all that support needs about one order. Use it at the start of a conversation about an order.
      Returns the order, the customer's other purchases, and the weather where it is delivered.
    parameters:
      type: object
      properties:
        order_id: { type: string, description: "The order's number, such as 202405180001." }
      required: [order_id]
    workflow:
      steps:
        - { id: order, tool: get_order, arguments: { order_id: { from: input.order_id } } }
        - { id: history, tool: list_orders, arguments: { customer: { from: steps.order.customer } } }
        - { id: weather, tool: get_weather, arguments: { city: { from: steps.order.city } }, optional: true }
      output:
        order: { from: steps.order }
        purchases: { from: steps.history.orders }
        weather: { from: steps.weather.condition }

  - name: cost_outing
    group: general
    keywords: [出游, 郊游, outing, picnic]
    examples:
      ['If it is sunny in Beijing, what would 4 tickets at 60 cost?', 如果北京是晴天，帮我算一下出游的花费]
    description: >-
      Checks a city's weather and, only if it is sunny, works out what an outing there costs. Use it when a sum
      depends on good weather. Returns the weather, and the cost or null.
    parameters:
      type: object
      properties:
        city: { type: string, description: 'In English or Chinese, such as Beijing or 北京.' }
        expression: { type: string, description: 'The sum, such as 4 * 60.' }
      required: [city, expression]
    workflow:
      steps:
        - { id: weather, tool: get_weather, arguments: { city: { from: input.city } } }
        - id: cost
          tool: calculate
          arguments: { expression: { from: input.expression } }
          when: { steps.weather.condition: { eq: sunny } }
      output: { weather: { from: steps.weather.condition }, cost: { from: steps.cost } }

roles:
  - name: support
    description: Reads orders, and refunds small amounts.
    rules:
      - { decision: allow, groups: [orders, general] }
      - { decision: allow, tools: [refund_order], when: { amount: { lte: 100 } } }
      - { decision: allow, agents: [helpdesk] }

  - name: supervisor
    description: Also refunds larger amounts, the largest with approval.
    rules:
      - { decision: allow, groups: [orders, refunds, general] }
      - { decision: ask, tools: [refund_order], when: { amount: { gt: 1000 } } }
      - { decision: deny, tools: [refund_order], when: { amount: { gt: 5000 } } }
      - { decision: allow, agents: [helpdesk] }

principals:
  - { name: demo-support, roles: [support] }
  - { name: demo-supervisor, roles: [supervisor] }
  - { name: demo-auditor, roles: [auditor] }
  - { name: demo-approver, roles: [approver] }
