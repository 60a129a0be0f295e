// The chat page. All text goes in with textContent, so nothing that a model writes becomes HTML.

// A browser never sends the part after "#" to a server, so the token stays out of every log.
const token = new URLSearchParams(location.hash.slice(1)).get("token");
const [chat, form, message, orders] = ["chat", "form", "message", "orders"].map((id) =>
  document.getElementById(id),
);
let isBusy = false;

function add(parent, tag, text, className = "") {
  const element = Object.assign(document.createElement(tag), { textContent: text, className });
  parent.append(element);
  chat.scrollTop = chat.scrollHeight;
  return element;
}

const describe = (one) =>
  `${one.quantity} × ${one.item} to ${one.city}, €${one.total.toFixed(2)}`;

async function ask(path, body) {
  const reply = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("The shop did not answer. It is safe to try again.");
  });
  const answer = await reply.json().catch(() => ({}));
  if (reply.ok) return answer;
  if (reply.status === 401) throw new Error("Open one of the links that the service printed.");
  throw new Error(typeof answer.detail === "string" ? answer.detail : "That did not work.");
}

// One request at a time. The server does not rely on this: it is only good manners.
async function attempt(work) {
  if (isBusy) return;
  isBusy = true;
  const waiting = add(chat, "p", "…", "shop");
  try {
    await work();
  } catch (error) {
    add(chat, "p", error.message, "problem");
  } finally {
    waiting.remove();
    isBusy = false;
  }
}

function closeOffers() {
  for (const button of chat.querySelectorAll("button")) button.remove();
}

function showOffer(offer) {
  const card = add(chat, "div", "", "offer");
  for (const item of offer.items) add(card, "p", describe(item));
  for (const [label, confirm] of [["Confirm order", true], ["No, thanks", false]]) {
    add(card, "button", label).onclick = () =>
      attempt(async () => {
        // If this fails, the buttons stay. The offer's id makes a second try harmless.
        const receipt = await ask(`/offers/${offer.id}`, { confirm });
        closeOffers();
        await show(receipt);
      });
  }
}

async function showAccount() {
  const account = await ask("/account");
  orders.replaceChildren();
  for (const one of account.orders) add(orders, "li", `${one.id}: ${describe(one)} (${one.status})`);
  return account;
}

async function show(reply) {
  for (const one of reply.orders ?? []) add(chat, "p", `✓ Order ${one.id} is placed.`, "shop");
  for (const text of reply.problems ?? []) add(chat, "p", text, "problem");
  if (reply.answer && !reply.problems?.length) add(chat, "p", reply.answer, "shop");
  if (reply.offer) showOffer(reply.offer);
  await showAccount();
}

form.onsubmit = (event) => {
  event.preventDefault();
  const text = message.value.trim();
  if (isBusy || !text) return;
  add(chat, "p", text, "you");
  message.value = "";
  closeOffers(); // A new message withdraws the offer.
  attempt(async () => {
    const reply = await ask("/chat", { message: text }).catch((error) => {
      message.value ||= text;
      throw error;
    });
    await show(reply);
  });
};

window.onhashchange = () => location.reload(); // Another customer's link was opened in this tab.

attempt(async () => {
  const { offer } = await showAccount();
  if (offer) showOffer(offer);
});
